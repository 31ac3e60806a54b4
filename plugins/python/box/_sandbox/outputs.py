"""Writes rich values to the box's outputs folder, which the host empties after each call."""

from __future__ import annotations

import os
import sys

from . import BOX

FOLDER = BOX + "/outputs"
MOST_VALUES = 50
LONGEST_TEXT = 1 << 20
FORMS = {"_repr_html_": "html", "_repr_markdown_": "md", "_repr_svg_": "svg", "_repr_png_": "png", "_repr_jpeg_": "jpg"}

warned = False


def count() -> int:
    """Counts on disk, since forked processes write there too."""
    os.makedirs(FOLDER, exist_ok=True)
    return len({name.partition(".")[0] for name in os.listdir(FOLDER)})


def has_room() -> bool:
    global warned
    full = count() >= MOST_VALUES
    if full and not warned:
        print(f"sandbox: only the first {MOST_VALUES} plots and displayed values are returned", file=sys.stderr)
    warned = full
    return not full


def write(forms: dict[str, bytes], suffix: str = "") -> None:
    number = count() + 1
    for extension, content in forms.items():
        name = f"{FOLDER}/{number:04}{suffix}.{extension}"
        while os.path.exists(name):  # Another process took the number.
            number += 1
            name = f"{FOLDER}/{number:04}{suffix}.{extension}"
        with open(name, "wb", buffering=0) as file:
            file.write(content)


def forms_of(value: object) -> dict[str, bytes]:
    """Gives the value's repr, and the forms that it offers to notebooks."""
    text = repr(value)
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}... ({len(text) - LONGEST_TEXT} more characters)"
    forms = {"txt": text.encode(errors="backslashreplace")}
    for method, extension in FORMS.items():
        if not hasattr(type(value), method):
            continue
        try:
            form = getattr(value, method)()
        except Exception as error:
            print(f"{type(value).__name__}.{method} failed: {error!r}", file=sys.stderr)
            continue
        if isinstance(form, tuple):  # The form comes with metadata.
            form = form[0]
        if isinstance(form, (str, bytes)):
            forms[extension] = form.encode(errors="backslashreplace") if isinstance(form, str) else form
    if (figures := sys.modules.get("matplotlib.figure")) and isinstance(value, figures.Figure):
        from . import plots

        forms.update(plots.take(value))
    return forms


def display(*values: object) -> None:
    """Shows each value, as a notebook would."""
    for value in values:
        if has_room():
            write(forms_of(value))
