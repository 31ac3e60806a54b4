"""Makes libraries show things as outputs, where they would open a browser or need a notebook."""

from __future__ import annotations

import sys

from . import BUILTINS, outputs
from .display import DisplayHandle, display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__builtins__ = BUILTINS


def show(value: object, *_args: object, **_options: object) -> None:
    display(value)


def patch_pillow(image: Any) -> None:
    image.Image.show = show


def show_plotly(fig: Any, *_args: object, **_options: object) -> None:
    display(plotly_bundle(fig), raw=True)  # It may be a plain dictionary.


def patch_plotly(renderers: Any) -> None:
    renderers.show = show_plotly


def patch_plotly_offline(offline: Any) -> None:
    def iplot(figure_or_data: Any, *_args: object, **_options: object) -> None:
        show_plotly(offline.tools.return_figure_from_figure_or_data(figure_or_data, True))

    offline.iplot = iplot
    offline.init_notebook_mode = lambda connected=False: None  # Each page has its own copy of the script.


def plotly_bundle(figure: Any) -> dict[str, Any]:
    plotly = __import__("plotly.io")
    page = plotly.io.to_html(figure, include_plotlyjs=True, full_html=True, auto_play=False)
    title = None if isinstance(figure, dict) else figure.layout.title.text
    return {"text/html": page, "text/plain": f"Plotly chart: {title}" if title else "Plotly chart"}


def patch_altair(altair: Any) -> None:
    altair.TopLevelMixin.show = altair.TopLevelMixin.display = show


def altair_bundle(chart: Any) -> dict[str, Any]:
    """Altair has no copy of the scripts that draw its charts. From version 5 on, it can take them from vl-convert."""
    from importlib.util import find_spec

    if find_spec("vl_convert") and not sys.modules["altair"].__version__.startswith("4."):
        return {"text/html": chart.to_html(inline=True), "text/plain": "Altair chart"}
    advice = "For a page that works offline, run again with altair>=5 and vl-convert-python in packages."
    return {
        "text/html": chart.to_html(),
        "text/plain": f"Altair chart. Its page loads scripts from the internet. {advice}",
    }


def ipython_display(*values: Any, **options: Any) -> DisplayHandle | None:
    if "display" not in BUILTINS:  # In a plain program, IPython's function prints.
        print(*values)
    return display(*values, **options)


def publish_display_data(data: dict[str, Any], *_args: object, **_options: object) -> None:
    display(data, raw=True)


def patch_ipython(module: Any) -> None:
    module.display, module.publish_display_data = ipython_display, publish_display_data
    module.clear_output = outputs.clear
