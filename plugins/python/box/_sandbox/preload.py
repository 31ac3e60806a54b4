"""Imports modules before the code is known."""

import os
import sys

from . import BOX

WORK = BOX + "/work"


def local_sources() -> dict[str, tuple[int, int]]:
    """Maps each module in the working folder to its modification time and size."""
    found = {}
    for name in os.listdir(WORK):
        source = f"{WORK}/{name}" if name.endswith(".py") else f"{WORK}/{name}/__init__.py"
        if os.path.isfile(source):
            status = os.stat(source)
            found[name.removesuffix(".py")] = status.st_mtime_ns, status.st_size
    return found


class Preloaded:
    def __init__(self, names: list[str]) -> None:
        before = set(sys.modules)
        sys.path.insert(0, WORK)  # The interpreter adds it only later.
        for name in names:
            try:  # noqa: SIM105 - contextlib is slow to import.
                __import__(name)
            except (Exception, SystemExit):
                pass  # Code that imports the module gets the error itself.
        sys.path.remove(WORK)
        sys.path_importer_cache.pop(WORK, None)
        self.names = set(sys.modules) - before
        self.helpers = local_sources()

    def unload_shadowed(self) -> None:
        """Unloads the modules that a file of the request shadows, so that the code imports that file."""
        for name, version in local_sources().items():
            if name in self.names and version != self.helpers.get(name):
                for loaded in self.names:
                    if loaded.partition(".")[0] == name:
                        sys.modules.pop(loaded, None)
