"""Writes rich values to the box's outputs folder, which the host empties after each call."""

from __future__ import annotations

import os
import sys

from . import BOX

FOLDER = BOX + "/outputs"
MAX_VALUES = 50

warned = False


def count() -> int:
    """Counts on disk, since forked processes write there too."""
    os.makedirs(FOLDER, exist_ok=True)
    return len({name.partition(".")[0] for name in os.listdir(FOLDER)})


def has_room() -> bool:
    global warned
    full = count() >= MAX_VALUES
    if full and not warned:
        print(f"sandbox: only the first {MAX_VALUES} plots and displayed values are returned", file=sys.stderr)
    warned = full
    return not full


def write(forms: dict[str, bytes], suffix: str = "") -> None:
    number = count() + 1
    for extension, content in forms.items():
        name = f"{FOLDER}/{number:04}{suffix}.{extension}"
        while os.path.exists(name):  # Another process took the number.
            number += 1
            name = f"{FOLDER}/{number:04}{suffix}.{extension}"
        try:
            with open(name, "wb") as file:
                file.write(content)
        except OSError:
            os.unlink(name)  # A part of a value would be taken for the whole.
            raise
