"""Waits for code. Python compiles this at every start, so keep it short and import only modules that are loaded."""

import os
import sys

from .shutdown import Shutdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

HOST = 3
FOLDER = os.path.dirname(os.path.dirname(__file__))
BOX = os.path.dirname(os.path.dirname(FOLDER))


def send(message: bytes) -> None:
    os.write(HOST, b"%d\n%b" % (len(message), message))


def receive() -> list[str]:
    with open(HOST, "rb", closefd=False) as host:
        length = host.readline()
        if not length:
            os._exit(0)  # The box is no longer needed.
        message = [os.fsdecode(field) for field in host.read(int(length)).split(b"\0")]
    if message[0] == "context":
        from .context import enter

        return enter(message)
    return message


def restore_path() -> None:
    """Replaces this folder on the module path with the packages, so that child processes import only those."""
    packages = [BOX + "/packages"] if os.path.isdir(BOX + "/packages") else []
    place = sys.path.index(FOLDER)
    sys.path[place : place + 1] = packages
    sys.path_importer_cache.pop(FOLDER, None)
    del os.environ["PYTHONPATH"]
    if packages:
        os.environ["PYTHONPATH"] = packages[0]


class PlotWatcher:
    """Loads the support for plots when matplotlib is imported, and no sooner."""

    @staticmethod
    def find_spec(name: str, path: "Sequence[str] | None", _target: object = None) -> "ModuleSpec | None":
        if name not in ("matplotlib.font_manager", "matplotlib.pyplot"):
            return None
        from . import plots

        return plots.find_pyplot(name, path) if name == "matplotlib.pyplot" else None


def serve() -> None:
    sys.meta_path.insert(0, PlotWatcher())
    shutdown = Shutdown()
    preloaded = None
    if names := os.environ.pop("SANDBOX_PRELOAD", ""):
        from .preload import Preloaded

        preloaded = Preloaded(names.split(","))
    compile("pass", "", "exec")  # The first call is slow.
    shutdown.freeze(helpers=set(preloaded.helpers if preloaded else ()))
    send(b"ready\0context")
    message = receive()
    if preloaded:
        preloaded.unload_shadowed()
    if message[0] == "cell":
        from .cells import Session

        Session().serve(message)
    arguments = message[1:]
    os.close(HOST)
    sys.argv += arguments
    getattr(sys, "orig_argv", []).extend(arguments)
