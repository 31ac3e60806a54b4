"""Gives a running interpreter a call's folder and environment variables."""

import os
import sys
import time

from . import BOX, FOLDER

PACKAGES = BOX + "/packages"


def enter(message: list[str]) -> list[str]:
    """Applies the context at the start of a message, and returns the rest."""
    _, folder, count, *rest = message
    if folder:
        os.chdir(folder)
    for change in rest[: int(count)]:
        name, is_set, value = change.partition("=")
        if name == "PYTHONPATH":
            set_module_path(value)
        elif is_set:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
        if name == "TZ":
            time.tzset()
    return rest[int(count) :]


def set_module_path(value: str) -> None:
    """Does what PYTHONPATH does at a start. The packages stay, after the folders that it names."""
    old = {os.path.abspath(entry) for entry in os.environ.pop("PYTHONPATH", "").split(":") if entry}
    new = [os.path.abspath(entry) for entry in value.split(":") if entry not in ("", FOLDER, PACKAGES)]
    if os.path.isdir(PACKAGES):
        new.append(PACKAGES)
    first = [entry for entry in sys.path[:1] if entry in (BOX + "/work", os.path.realpath(BOX + "/work"))]
    sys.path[:] = first + new + [entry for entry in sys.path[len(first) :] if entry not in old]
    if new:
        os.environ["PYTHONPATH"] = ":".join(new)
