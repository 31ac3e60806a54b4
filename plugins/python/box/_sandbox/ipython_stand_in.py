"""Serves as IPython.display where IPython is not installed."""

from __future__ import annotations

import base64
import functools
import html
import importlib.abc
import json
import mimetypes
import os
import sys
from types import ModuleType
from typing import Any

from .display import DisplayHandle, display
from .libraries import patch_ipython


class DisplayObject:
    """Data of one MIME type, given directly or as the name of a file."""

    kind = "text/plain"

    def __init__(self, data: Any = None, url: str | None = None, filename: Any = None, **options: Any) -> None:
        if isinstance(data, str) and data.startswith(("http://", "https://")):
            data, url = None, data
        elif isinstance(data, os.PathLike) or (isinstance(data, str) and os.path.isfile(data)):
            data, filename = None, data
        if filename is not None:
            with open(filename, "rb") as file:
                data = self.decode(file.read())
        self.data, self.url, self.filename, self.options = data, url, filename, options

    def __repr__(self) -> str:
        return f"<IPython.core.display.{type(self).__name__} object>"

    def decode(self, content: bytes) -> Any:
        return content.decode("utf-8-sig", "replace")

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        return {"text/plain": self.url} if self.data is None else self.bundle()

    def bundle(self) -> dict[str, Any]:
        return {self.kind: self.data}


class Pretty(DisplayObject):
    pass


class Code(DisplayObject):
    pass


class HTML(DisplayObject):
    kind = "text/html"

    def bundle(self) -> dict[str, Any]:
        return {self.kind: self.data.__html__() if hasattr(self.data, "__html__") else self.data}


class Markdown(DisplayObject):
    kind = "text/markdown"


class Latex(DisplayObject):
    kind = "text/latex"


class Math(Latex):
    def bundle(self) -> dict[str, Any]:
        return {self.kind: f"$\\displaystyle {self.data.strip('$')}$"}


class SVG(DisplayObject):
    kind = "image/svg+xml"


class Javascript(DisplayObject):
    kind = "application/javascript"


class JSON(DisplayObject):
    def bundle(self) -> dict[str, Any]:
        return {"application/json": json.loads(self.data) if isinstance(self.data, str) else self.data}


class Binary(DisplayObject):
    def decode(self, content: bytes) -> Any:
        return content

    def content(self) -> bytes:
        if isinstance(self.data, str):
            raise FileNotFoundError(f"No such file or directory: {self.data[:200]!r}")
        if not isinstance(self.data, (bytes, bytearray, memoryview)):
            raise TypeError(f"without IPython, {type(self).__name__} takes bytes or a file: add ipython to packages")
        return bytes(self.data)


class Image(Binary):
    def bundle(self) -> dict[str, Any]:
        content = self.content()
        kinds = {b"\xff\xd8": "image/jpeg", b"GI": "image/gif", b"RI": "image/webp"}
        return {kinds.get(content[:2], "image/png"): content}


class Audio(Binary):
    kind = "audio/wav"

    def bundle(self) -> dict[str, Any]:
        tag, kind = self.kind.partition("/")[0], mimetypes.guess_type(self.filename or "")[0] or self.kind
        data = base64.b64encode(self.content()).decode()
        return {"text/html": f'<{tag} controls src="data:{kind};base64,{data}"></{tag}>'}


class Video(Audio):
    kind = "video/mp4"


class IFrame(HTML):
    def __init__(self, src: str, width: object, height: object, **_options: object) -> None:
        source, wide, high = (html.escape(str(value)) for value in (src, width, height))
        super().__init__(f'<iframe src="{source}" width="{wide}" height="{high}"></iframe>')


class FileLink:
    def __init__(self, path: str, **_options: object) -> None:
        self.path = path

    def __repr__(self) -> str:
        return os.path.abspath(self.path)


def update_display(obj: object, *, display_id: str, **options: Any) -> None:
    display(obj, display_id=display_id, **options)


def display_as(kind: str, *values: object, raw: bool = False, **_options: object) -> None:
    for value in values:
        display({kind: value} if raw else value, raw=raw, include=[kind])


def lacking(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    raise ModuleNotFoundError("No module named 'IPython'", name="IPython")


class Loader(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        fill(module)


def fill(package: ModuleType) -> None:
    core, shown = ModuleType("IPython.core"), ModuleType("IPython.display")
    patch_ipython(shown)
    classes = Audio, Code, FileLink, HTML, IFrame, Image, Javascript, JSON, Latex, Markdown, Math, Pretty, SVG, Video
    vars(shown).update({kind.__name__: kind for kind in (*classes, DisplayObject, DisplayHandle)})
    vars(shown).update(update_display=update_display, __getattr__=lacking)
    kinds = {kind.__name__.lower(): kind.kind for kind in (HTML, Javascript, Latex, Markdown, Pretty, SVG)}
    for name, kind in {**kinds, "json": "application/json", "png": "image/png", "jpeg": "image/jpeg"}.items():
        vars(shown)[f"display_{name}"] = functools.partial(display_as, kind)
    vars(core).update(__path__=[], display=shown)
    # Libraries that find IPython loaded ask for its version and its shell.
    vars(package).update(core=core, display=shown, get_ipython=lambda: None)
    vars(package).update(version_info=(9, 0, 0, ""), __version__="9.0.0")
    sys.modules.update({"IPython.core": core, "IPython.display": shown, "IPython.core.display": shown})
