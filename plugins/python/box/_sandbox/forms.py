"""Asks an object for the forms that it offers to notebooks."""

from __future__ import annotations

import sys

from . import BUILTINS, outputs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__builtins__ = BUILTINS

METHODS = {
    "_repr_html_": "text/html",
    "_repr_markdown_": "text/markdown",
    "_repr_latex_": "text/latex",
    "_repr_json_": "application/json",
    "_repr_javascript_": "application/javascript",
    "_repr_svg_": "image/svg+xml",
    "_repr_png_": "image/png",
    "_repr_jpeg_": "image/jpeg",
}
TABLE = "application/vnd.sandbox.table+json"
MAX_TABLE_CELLS = 250_000
MAX_JSON_LENGTH = 1 << 20
TEXTS = {"text/html": "html", "text/markdown": "md", "text/latex": "tex", "image/svg+xml": "svg", TABLE: "table"}
RASTERS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}


def is_a(value: object, module: str, name: str) -> bool:
    """Tests for a library's class without importing the library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def ask(value: object, method: str, **options: object) -> Any:
    """Calls one of the protocol's methods. It looks at the class, since some objects claim to have every attribute."""
    if getattr(type(value), method, None) is None:
        return None
    try:
        form = getattr(value, method)(**options)
    except NotImplementedError:
        return None
    except Exception as error:
        print(f"{type(value).__name__}.{method} failed: {error!r}", file=sys.stderr)
        return None
    return form[0] if isinstance(form, tuple) and form else form  # A form may come with metadata.


def rich_bundle(value: Any) -> dict[str, Any]:
    if is_a(value, "plotly.basedatatypes", "BaseFigure"):
        from .libraries import plotly_bundle

        return plotly_bundle(value)
    if is_a(value, "altair", "TopLevelMixin"):
        from .libraries import altair_bundle

        return altair_bundle(value)
    if is_a(value, "matplotlib.figure", "Figure"):
        from .plots import take

        return {"text/plain": repr(value), "image/png": take(value).get("png")}
    if getattr(type(value), "_ipython_display_", None):
        value._ipython_display_()
        return {}
    offered = ask(value, "_repr_mimebundle_", include=None, exclude=None)
    bundle = dict(offered) if isinstance(offered, dict) else {}
    for method, kind in METHODS.items():
        if kind not in bundle and (form := ask(value, method)) is not None:
            bundle[kind] = form
    if "text/plain" not in bundle:
        bundle["text/plain"] = text_of(value)
    if outputs.AS_DATA and is_a(value, "pandas", "DataFrame") and value.size <= MAX_TABLE_CELLS:
        bundle[TABLE] = table_of(value)
    if outputs.AS_DATA and isinstance(value, (dict, list)) and "application/json" not in bundle:
        bundle["application/json"] = json_of(value)
    return bundle


def json_of(value: object) -> Any:
    """Gives the value with null for each NaN and infinity, or None if it is too large or JSON can't hold it."""
    pieces, length = [], 0
    try:
        import json

        for piece in json.JSONEncoder(ensure_ascii=False, default=simplified).iterencode(value):
            pieces.append(piece)
            if (length := length + len(piece)) > MAX_JSON_LENGTH:
                return None
        return json.loads("".join(pieces), parse_constant=lambda _: None)
    except Exception:  # The text still shows it.
        return None


def simplified(value: Any) -> Any:
    if (is_a(value, "numpy", "ndarray") or is_a(value, "numpy", "generic")) and value.size <= MAX_TABLE_CELLS:
        return value.tolist()
    if is_a(value, "datetime", "date") or is_a(value, "datetime", "time"):
        return value.isoformat()
    raise TypeError


def table_of(frame: Any) -> str:
    """Gives a list of values for each column, as JSON."""
    import json

    options = {"orient": "values", "date_format": "iso", "double_precision": 15, "default_handler": str}
    columns = (json.dumps(str(name)) + ":" + column.to_json(**options) for name, column in frame.items())
    return "{" + ",".join(columns) + "}"


def text_of(value: Any) -> str:
    if is_a(value, "pandas.io.formats.style", "Styler"):  # Its repr is only an address.
        return ask(value, "to_string", delimiter="\t") or repr(value.data)
    if hasattr(type(value), "_repr_pretty_"):
        from .pretty import pretty

        return pretty(value)
    return repr(value)


def rich_files(bundle: dict[str, Any]) -> dict[str, bytes]:
    """Maps extensions to contents, for all forms but the plain text."""
    texts = {extension: bundle.get(kind) for kind, extension in TEXTS.items()}
    if (data := bundle.get("application/json")) is not None:
        import json

        texts["json"] = json.dumps(data, ensure_ascii=False, default=str)
    if (script := bundle.get("application/javascript")) and not texts["html"]:
        texts["html"] = f"<script>{script}</script>"
    files = {
        extension: text.encode(errors="backslashreplace") if isinstance(text, str) else text
        for extension, text in texts.items()
        if isinstance(text, (str, bytes))
    }
    for kind, extension in RASTERS.items():
        if isinstance(picture := bundle.get(kind), (str, bytes)):
            from binascii import a2b_base64

            files[extension] = a2b_base64(picture) if isinstance(picture, str) else picture
            break  # The others are the same picture.
    return files
