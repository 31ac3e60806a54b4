"""Lets a cell import what is on disk now, as a new program would."""

from __future__ import annotations

import os
import sys

from . import BOX, BUILTINS

__builtins__ = BUILTINS

LIBRARIES = (
    *(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)),
    "/usr/",
    f"{BOX}/packages/",
    f"{BOX}/support/",
)


def is_users(path: object) -> bool:
    return (
        isinstance(path, str) and path.startswith("/") and not path.startswith(LIBRARIES) and "-packages/" not in path
    )


def version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class UserModules:
    """The modules that were imported from the working folder or a mount."""

    def __init__(self) -> None:
        self.count = 0
        self.versions: dict[str, tuple[str, tuple[int, int] | None]] = {}

    def record(self) -> None:
        if len(sys.modules) == self.count:
            return
        self.count = len(sys.modules)
        for name, module in list(sys.modules.items()):
            # Asking a lazy module for an attribute would load it.
            path = vars(module).get("__file__", "") if type(module) is type(sys) else ""
            if name not in self.versions and name != "__main__" and is_users(path) and path.endswith(".py"):
                self.versions[name] = path, version(path)

    def unload_if_changed(self, source: bytes) -> None:
        """Unloads them all if one has changed, since they refer to each other."""
        if b"import" not in source or all(version(path) == known for path, known in self.versions.values()):
            return
        if b"reload(" not in source:  # importlib.reload needs the old module.
            for name in self.versions:
                sys.modules.pop(name, None)
        self.count, self.versions = 0, {}


def invalidate_import_caches() -> None:
    """Does the work of importlib.invalidate_caches, which in some versions imports many other modules."""
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[folder]
        elif hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()
