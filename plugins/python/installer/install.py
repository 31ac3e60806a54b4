"""Fills a folder with the wheels that the toolchain lacks: install.py FOLDER REQUIREMENT..."""

import base64
import compileall
import importlib.metadata
import json
import os
import py_compile
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from find_pip import NO_PIP, find_pip

SUPPORT = Path(__file__).parent
# Versions and extras are for pip to judge.
PLAIN_NAME = re.compile(r"[\w.-]+")


def is_present(requirement: str) -> bool:
    return bool(PLAIN_NAME.fullmatch(requirement)) and any(importlib.metadata.distributions(name=requirement))


def pip_settings(registry: dict[str, Any]) -> dict[str, str]:
    indexes = registry.get("indexes", registry["urls"][:1])
    if not indexes:
        return {"PIP_NO_INDEX": "1"}
    # To name a plain HTTP index in config.toml is to trust it.
    plain = [urlsplit(index).hostname for index in indexes if index.startswith("http:")]
    settings = {
        "PIP_INDEX_URL": indexes[0],
        "PIP_EXTRA_INDEX_URL": " ".join(indexes[1:]),
        "PIP_TRUSTED_HOST": " ".join(registry.get("trusted", plain)),
    }
    if registry.get("certificates"):
        (SUPPORT / "ca.pem").write_text(registry["certificates"])
        settings["PIP_CERT"] = str(SUPPORT / "ca.pem")
    return settings


def without_secrets(text: str, urls: list[str]) -> str:
    for url in map(urlsplit, urls):
        if secret := url.password or url.username:
            basic = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
            for form in (basic, secret, unquote(secret)):
                text = text.replace(form, "****")
    return text


def path_with_pip() -> list[str]:
    home = find_pip() or sys.exit(NO_PIP)
    if home in sys.path:
        return sys.path
    if os.path.isdir(home):
        # pip would take its neighbours there for the toolchain's packages.
        (SUPPORT / "pip").symlink_to(os.path.join(home, "pip"))
        home = str(SUPPORT)
    return [home, *sys.path]


def run_pip(requirements: list[str], registry: dict[str, Any], prefix: Path) -> None:
    # From an empty virtual environment pip sees the toolchain's packages, but takes none for its own to replace, and
    # has no system to protect. --target would fetch them all again. What lands in the prefix is on no module path.
    venv.create(SUPPORT / "venv", symlinks=True)
    options = "--only-binary=:all: --no-compile --no-cache-dir --no-input --disable-pip-version-check --quiet"
    options += " --no-warn-conflicts --no-warn-script-location --retries=2 --timeout=60"
    command = [str(SUPPORT / "venv/bin/python"), str(SUPPORT / "sealed_pip.py"), "install", *options.split()]
    pip = subprocess.run(
        [*command, f"--prefix={prefix}", "--", *requirements],
        env={**os.environ, **pip_settings(registry), "PYTHONPATH": os.pathsep.join(path_with_pip())},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if pip.returncode:
        said = without_secrets(pip.stdout, registry.get("indexes", registry["urls"])).strip()
        if "ProxyError" in said:  # pip goes on to say that it found no such package.
            sys.exit("pip could not reach the index: use what is installed, or ask the user to check the connection")
        said = said[-500:]
        sys.exit(f"pip said ({said}): check each name and version, and that the index has a wheel for this Python")


def main() -> None:
    folder, requirements = Path(sys.argv[1]), sys.argv[2:]
    registry = json.loads((SUPPORT / "registry.json").read_text(encoding="utf-8"))
    missing = [requirement for requirement in requirements if not is_present(requirement)]
    if not missing:
        return
    if not registry["urls"] and any(map(PLAIN_NAME.fullmatch, missing)):
        sys.exit("the toolchain lacks some of them")

    prefix = SUPPORT / "prefix"
    run_pip(requirements, registry, prefix)
    for installed in prefix.glob("lib*/*/site-packages"):
        shutil.copytree(installed, folder, dirs_exist_ok=True, copy_function=os.rename)
    # Runs get the folder read-only and without its times, so they could neither check bytecode nor replace it.
    # A file that does not compile fails when it is imported, as it would have anyway.
    compileall.compile_dir(folder, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)


main()
