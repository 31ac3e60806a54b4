"""Runs on the host, and prints those of the user's pip settings that an install needs."""

import ast
import contextlib
import json
import netrc
import os
import subprocess
import sys
from urllib.parse import quote, urlsplit

from find_pip import find_pip

KEYS = ["index-url", "extra-index-url", "no-index", "trusted-host", "cert", "proxy"]


def read_settings() -> dict[str, str]:
    variables = {**os.environ, "PYTHONPATH": find_pip()}
    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, env=variables, capture_output=True, text=True)
    if listing.returncode and "No module named pip" not in listing.stderr:
        sys.exit("`pip config list` fails")  # What it said may quote a line with a password.
    listed = dict(line.split("=", 1) for line in listing.stdout.splitlines() if "=" in line)
    settings = {}
    for key in KEYS:
        in_files = listed.get(f"install.{key}") or listed.get(f"global.{key}") or "''"
        settings[key] = os.environ.get("PIP_" + key.upper().replace("-", "_")) or ast.literal_eval(in_files)
    return settings


def with_login(index: str) -> str:
    """Adds the login that pip would find in .netrc."""
    url = urlsplit(index)
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        login = netrc.netrc(os.environ.get("NETRC")).hosts.get(url.hostname or "")
        if login and not url.username:
            user, password = quote(login[0], safe=""), quote(login[2] or "", safe="")
            return url._replace(netloc=f"{user}:{password}@{url.netloc}").geturl()
    return index


def read_certificates(path: str) -> str:
    try:
        with open(os.path.expanduser(path), encoding="ascii", errors="ignore") as file:
            return file.read()
    except OSError as error:
        sys.exit(f"the certificates in {path} can't be read: {error.strerror}")


def main() -> None:
    settings = read_settings()
    if settings["no-index"].lower() in ("1", "true", "yes", "on"):
        sys.exit("pip is set to use no index")
    for_uv = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    indexes = [settings["index-url"] or for_uv or "https://pypi.org/simple", *settings["extra-index-url"].split()]
    on_pypi = any(urlsplit(index).hostname in ("pypi.org", "pypi.python.org") for index in indexes)
    bundle = settings["cert"] or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    registry = {
        "urls": indexes + (["https://pypi.org", "https://files.pythonhosted.org"] if on_pypi else []),
        "indexes": [with_login(index) for index in indexes],
        "trusted": settings["trusted-host"].split(),
        "proxy": settings["proxy"],
        "certificates": read_certificates(bundle) if bundle else "",
    }
    print(json.dumps(registry))


main()
