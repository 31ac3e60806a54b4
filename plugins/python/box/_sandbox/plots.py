"""Turns matplotlib's figures into outputs, whichever backend the code has chosen."""

from __future__ import annotations

import atexit
import functools
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from . import BOX, outputs

# The host returns such files anyway.
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")

EMPTY_AXES = (
    "sandbox: the saved figure has no data. Showing a figure closes it, so the calls after that began a new one. "
    "Finish the figure before plt.show()."
)

# The figures that have not changed since they were saved as a picture in the working folder.
saved: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
# The figures that have not changed since they were shown, with the key of that output.
shown: WeakKeyDictionary[Any, object] = WeakKeyDictionary()

# The figure that was shown last, and so closed. Without a notebook it would still be the current one.
last_shown: Any = None

# Every box builds the cache, and on a busy machine matplotlib logs a warning about it.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "building the font cache" not in str(record.msg))


def patch(pyplot: Any) -> None:
    save = pyplot.Figure.savefig

    @functools.wraps(save)
    def savefig(figure: Any, fname: Any, *args: Any, **options: Any) -> Any:
        if last_shown is not None and figure is not last_shown and figure in open_figures():
            if is_blank(figure):
                figure = last_shown
            elif figure.axes and not any(axes.has_data() or axes.texts or axes.tables for axes in figure.axes):
                print(EMPTY_AXES, file=sys.stderr)
        earlier = saved.get(figure)  # Saving touches the figure without changing it.
        unchanged = shown.pop(figure, None)
        result = save(figure, fname, *args, **options)
        if picture := returned_picture(fname, options.get("format")) or earlier:
            saved[figure] = picture
            figure.stale_callback = forget
            outputs.withdraw(unchanged)  # The file is the same picture.
        elif unchanged:
            shown[figure] = unchanged
        return result

    @functools.wraps(pyplot.show)
    def show_all(*_args: Any, **_options: Any) -> None:
        show_each(show)

    @functools.wraps(pyplot.savefig)
    def save_current(*args: Any, **options: Any) -> Any:
        return pyplot.gcf().savefig(*args, **options)  # The original then redraws, which would count as a change.

    pyplot.show, pyplot.Figure.show = show_all, show
    pyplot.savefig, pyplot.Figure.savefig = save_current, savefig
    atexit.register(show_remaining)


def forget(figure: Any, _stale: bool) -> None:
    saved.pop(figure, None)
    shown.pop(figure, None)


def is_figure(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("matplotlib.figure"), "Figure", ()))


def is_blank(figure: Any) -> bool:
    return len(figure.get_children()) == 1


def returned_picture(target: object, chosen_format: str | None) -> str | None:
    target = target.name if isinstance(target, io.BufferedWriter) else target
    if not isinstance(target, (str, os.PathLike)):
        return None
    path = os.path.realpath(os.fsdecode(target))
    if not chosen_format and not os.path.splitext(path)[1]:
        path += ".png"
    return path if path.startswith(BOX + "/work/") and path.lower().endswith(PICTURES) else None


def open_figures() -> list[Any]:
    registry = sys.modules.get("matplotlib._pylab_helpers")
    managers = registry.Gcf.get_all_fig_managers() if registry else []
    return [manager.canvas.figure for manager in sorted(managers, key=lambda manager: manager.num)]


def close(figure: Any) -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)


def take(figure: Any) -> dict[str, bytes]:
    """Closes the figure and returns its picture, unless it is blank or reaches the caller as a file."""
    global last_shown
    try:
        if not is_blank(figure):
            last_shown = figure
        if is_blank(figure) or os.path.exists(saved.get(figure, "")):
            return {}
        picture = io.BytesIO()
        figure.savefig(picture, format="png", bbox_inches="tight")
        return {"png": picture.getvalue()}
    finally:
        close(figure)


def show(figure: Any, warn: bool = True) -> None:
    """Replaces Figure.show, so it takes the same parameters."""
    if outputs.has_room():
        key = object()
        outputs.write(take(figure), key=key)
        shown[figure], figure.stale_callback = key, forget
    else:
        close(figure)


def show_each(show_one: Callable[[Any], None]) -> None:
    global last_shown
    figures = open_figures()
    current = sys.modules["matplotlib.pyplot"].gcf() if figures else None
    for figure in figures:
        show_one(figure)
    if current is not None and not is_blank(current):
        last_shown = current


def show_remaining() -> None:
    def show_or_explain(figure: Any) -> None:
        try:
            show(figure)
        except Exception as error:
            print(f"A figure that was left open could not be drawn: {type(error).__name__}: {error}", file=sys.stderr)

    show_each(show_or_explain)
