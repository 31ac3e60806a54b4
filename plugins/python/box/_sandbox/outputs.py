"""Writes rich values to the box's outputs folder, which the host empties after each call."""

from __future__ import annotations

import os
import sys

from . import BOX, BUILTINS

__builtins__ = BUILTINS

FOLDER = BOX + "/outputs"
MAX_VALUES = 50
# An awake session takes errors and tables as data.
AS_DATA = bool(os.environ.pop("SANDBOX_AWAKE", ""))

warned = False
# Whether the next value replaces all earlier ones.
clear_pending = False
# The numbers of this call's values that may yet be replaced or withdrawn, by a key of the writer's choice.
numbers: dict[object, int] = {}


def begin_call() -> None:
    global clear_pending
    clear_pending = False
    numbers.clear()


def written() -> dict[str, int]:
    """Maps each file to its value's number. It looks on disk, since forked processes write there too."""
    os.makedirs(FOLDER, exist_ok=True)
    return {name: int(name[:4]) for name in os.listdir(FOLDER) if name[:4].isdecimal()}


def has_room() -> bool:
    global warned
    full = not clear_pending and len(set(written().values())) >= MAX_VALUES
    if full and not warned:
        print(f"sandbox: only the first {MAX_VALUES} plots and displayed values are returned", file=sys.stderr)
    warned = full
    return not full


def clear(wait: bool = False) -> None:
    global clear_pending
    if wait:
        clear_pending = True
        return
    for name in written():
        os.unlink(f"{FOLDER}/{name}")
    begin_call()


def withdraw(key: object) -> int | None:
    """Deletes the value that this call wrote under the key, and returns its number."""
    wanted = numbers.pop(key, None)
    if wanted:
        for name, number in written().items():
            if number == wanted:
                os.unlink(f"{FOLDER}/{name}")
    return wanted


def write_error(name: str, value: str, traceback: str) -> None:
    import json

    os.makedirs(FOLDER, exist_ok=True)
    with open(FOLDER + "/error.json", "w", encoding="ascii") as file:
        json.dump({"name": name, "value": value, "traceback": traceback}, file)


def write(forms: dict[str, bytes], suffix: str = "", key: object = None) -> None:
    """Adds a value. If one was written under the same key, the new one takes its place."""
    if not forms:
        return
    if clear_pending:
        clear()
    number = withdraw(key) or max(written().values(), default=0) + 1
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
    if key is not None:
        numbers[key] = number
