"""The printer that _repr_pretty_ methods are given. Unlike IPython's, it never wraps a line."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


class Printer:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.enclosing: list[int] = []
        self.indentation = 0

    def text(self, text: str) -> None:
        self.parts.append(text)

    def breakable(self, sep: str = " ") -> None:
        self.text(sep)

    def break_(self) -> None:
        self.text("\n" + " " * self.indentation)

    def begin_group(self, indent: int = 0, open: str = "") -> None:
        self.text(open)
        self.indentation += indent

    def end_group(self, dedent: int = 0, close: str = "") -> None:
        self.indentation -= dedent
        self.text(close)

    @contextmanager
    def group(self, indent: int = 0, open: str = "", close: str = "") -> Iterator[None]:
        self.begin_group(indent, open)
        yield
        self.end_group(indent, close)

    def indent(self, indent: int) -> AbstractContextManager[None]:
        return self.group(indent)

    def pretty(self, value: Any) -> None:
        if not hasattr(type(value), "_repr_pretty_"):
            self.text(repr(value))
            return
        is_cycle = id(value) in self.enclosing
        self.enclosing.append(id(value))
        value._repr_pretty_(self, is_cycle)
        self.enclosing.pop()


def pretty(value: object) -> str:
    printer = Printer()
    try:
        printer.pretty(value)
    except (AttributeError, ImportError):  # The method needs more of IPython than this.
        return repr(value)
    return "".join(printer.parts)
