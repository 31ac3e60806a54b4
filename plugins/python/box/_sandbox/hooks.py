"""Patches a library as soon as the code has imported it."""

from __future__ import annotations

import contextlib
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

from . import BUILTINS, PATCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

__builtins__ = BUILTINS


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, path)
    if name == "IPython":
        if not spec and is_imported_by_user():
            from .ipython_stand_in import Loader

            return ModuleSpec(name, Loader(), is_package=True)
    elif spec and isinstance(spec.loader, SourceFileLoader):
        import_module("." + PATCHES[name].partition(".")[0], __package__)
        load = spec.loader.exec_module

        def load_and_patch(module: ModuleType) -> None:
            load(module)
            patch(module)

        vars(spec.loader)["exec_module"] = load_and_patch
    return spec


def patch(library: ModuleType) -> None:
    module, _, function = PATCHES[library.__name__].partition(".")
    if function:
        # A module of the user's may have a library's name, and a new version may lack what is patched.
        with contextlib.suppress(AttributeError):
            getattr(import_module(f".{module}", __package__), function)(library)


def is_imported_by_user() -> bool:
    """Libraries import IPython to learn whether it is installed, so they must get the true answer."""
    from .modules import is_users

    frame = sys._getframe(3)
    while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
        frame = frame.f_back
    return frame.f_globals.get("__name__") == "__main__" or is_users(frame.f_code.co_filename)
