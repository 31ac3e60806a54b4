"""Turns values into the forms that a notebook shows."""

from __future__ import annotations

import sys

from . import outputs

MAX_TEXT_LENGTH = 1 << 20
FORMS = {"_repr_html_": "html", "_repr_markdown_": "md", "_repr_svg_": "svg", "_repr_png_": "png", "_repr_jpeg_": "jpg"}


def forms_of(value: object) -> dict[str, bytes]:
    """Returns the value's repr, and the forms that it offers to notebooks."""
    text = repr(value)
    if len(text) > MAX_TEXT_LENGTH:
        text = f"{text[:MAX_TEXT_LENGTH]}... ({len(text) - MAX_TEXT_LENGTH} more characters)"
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
        from . import plots  # Only now, because it is slow to import.

        forms.update(plots.take(value))
    return forms


def display(*values: object) -> None:
    """Shows each value, as a notebook would."""
    for value in values:
        if outputs.has_room():
            outputs.write(forms_of(value))
