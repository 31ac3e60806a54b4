"""Shows values as a notebook does, by IPython's display protocol."""

from __future__ import annotations

import os
import sys

from . import BUILTINS, outputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

__builtins__ = BUILTINS

MAX_TEXT_LENGTH = 1 << 20
PLAIN = frozenset((bool, int, float, str, bytes, list, tuple, dict, set))


def bundle_of(value: object) -> dict[str, Any]:
    """Maps MIME types to the value's forms."""
    if type(value) in PLAIN and not (outputs.AS_DATA and isinstance(value, (dict, list))):
        return {"text/plain": repr(value)}
    from .forms import rich_bundle

    return rich_bundle(value)


def files_of(bundle: dict[str, Any]) -> dict[str, bytes]:
    """Maps extensions to contents."""
    files = {}
    if bundle.keys() - {"text/plain"}:
        from .forms import rich_files

        files = rich_files(bundle)
    if (text := bundle.get("text/plain")) is not None:
        text = str(text)
        if len(text) > MAX_TEXT_LENGTH:
            text = f"{text[:MAX_TEXT_LENGTH]}... ({len(text) - MAX_TEXT_LENGTH} more characters)"
        files["txt"] = text.encode(errors="backslashreplace")
    return files


def show_result(value: object) -> None:
    """Shows the value of the last expression."""
    files = files_of(bundle_of(value))
    try:
        outputs.write(files, "-result")
    except OSError:  # On a full disk, the value may be what shows which file to delete.
        print(files.get("txt", b"").decode(errors="replace"))


def display(
    *values: Any,
    raw: bool = False,
    clear: bool = False,
    include: Collection[str] | None = None,
    exclude: Collection[str] | None = None,
    display_id: str | bool | None = None,
    **_options: object,
) -> DisplayHandle | None:
    """Shows each value. It takes the parameters of IPython's function."""
    handle = DisplayHandle(None if display_id is True else display_id) if display_id else None
    key = handle and handle.display_id
    if clear:
        outputs.clear(wait=True)
    plots = sys.modules.get(f"{__package__}.plots")
    for value in values:
        if plots and not key and plots.is_figure(value):
            plots.show(value)  # It remembers the output, in case the figure is saved too.
        elif key in outputs.numbers or outputs.has_room():
            bundle = value if raw else bundle_of(value)
            kinds = bundle.keys() & set(include or bundle) - set(exclude or ())
            outputs.write(files_of({kind: bundle[kind] for kind in kinds}), key=key)
    return handle


class DisplayHandle:
    def __init__(self, display_id: str | None = None) -> None:
        self.display_id = display_id or os.urandom(16).hex()

    def __repr__(self) -> str:
        return f"<DisplayHandle display_id={self.display_id}>"

    def display(self, obj: object, **options: Any) -> None:
        display(obj, display_id=self.display_id, **options)

    update = display
