"""Waits for code. Python compiles this at every start, so keep it short and import only modules that are loaded."""

import builtins
import io
import os
import sys

from .shutdown import Shutdown, is_unbuffered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

# Our modules use this copy, so that they still work after the code has replaced a built-in function.
BUILTINS: "Any" = dict(vars(builtins))
__builtins__ = BUILTINS

HOST = 3
SIGVTALRM = 26  # As in signal, which is slow to import.
FOLDER = os.path.dirname(os.path.dirname(__file__))
BOX = os.path.dirname(os.path.dirname(FOLDER))
# For each library, a module of ours to import before it, and that module's function to call with it afterwards.
PATCHES = {
    "matplotlib.font_manager": "plots",
    "matplotlib.pyplot": "plots.patch",
    "PIL.Image": "libraries.patch_pillow",
    "plotly.io._renderers": "libraries.patch_plotly",
    "plotly.offline.offline": "libraries.patch_plotly_offline",
    "altair": "libraries.patch_altair",
    "IPython": "",
    "IPython.core.display": "libraries.patch_ipython",
    "IPython.core.display_functions": "libraries.patch_ipython",
}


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

        message = enter(message)
    if "_sandbox.magics" in sys.modules or os.access(BOX + "/support/python-magics", os.F_OK):
        from .magics import prepare

        prepare()
    return message


def restore_path() -> bool:
    """Replaces this folder on the module path with the packages, so that child processes import only those.

    Returns false in a subinterpreter, which shares the environment that the first call has changed.
    """
    packages = [BOX + "/packages"] if os.path.isdir(BOX + "/packages") else []
    place = sys.path.index(FOLDER)
    sys.path[place : place + 1] = packages
    sys.path_importer_cache.pop(FOLDER, None)
    if FOLDER not in os.environ.get("PYTHONPATH", "").split(":"):
        return False
    del os.environ["PYTHONPATH"]
    if packages:
        os.environ["PYTHONPATH"] = packages[0]
    return True


class ImportWatcher:
    """Loads the support for a library when that is imported, and no sooner."""

    @staticmethod
    def find_spec(name: str, path: "Sequence[str] | None", _target: object = None) -> "ModuleSpec | None":
        if name not in PATCHES:
            return None
        from .hooks import find_spec

        return find_spec(name, path)


def enable_display() -> None:
    def display(*values: object, **options: "Any") -> object:
        from .display import display

        return display(*values, **options)

    vars(builtins)["display"] = BUILTINS["display"] = display


def buffer_output() -> "list[Any]":
    """Undoes PYTHONUNBUFFERED. The streams are changed in place, because a preloaded module may have kept them."""
    os.environ.pop("PYTHONUNBUFFERED", None)
    streams: list[Any] = [stream for stream in (sys.__stdout__, sys.__stderr__) if is_unbuffered(stream)]
    for stream in streams:
        by_line = stream is sys.__stderr__ or stream.isatty()
        stream.__init__(io.BufferedWriter(stream.buffer), stream.encoding, stream.errors, "\n", by_line)
    return streams


def fork_children() -> None:
    """Makes multiprocessing fork, for code that a new interpreter could not import."""
    if "multiprocessing.context" not in PATCHES:
        PATCHES["multiprocessing.context"] = "concurrency.patch_multiprocessing"
        if loaded := sys.modules.get("multiprocessing.context"):
            from .hooks import patch

            patch(loaded)


def serve() -> None:
    import faulthandler  # It is built in. A subinterpreter may not import it.

    sys.meta_path.insert(0, ImportWatcher())
    shutdown = Shutdown()
    if os.environ.get("PYTHONNOUSERSITE") == "SANDBOX_AWAKE":  # Only its .pth files were to be left out.
        del os.environ["PYTHONNOUSERSITE"]
        sys.path.append(sys.modules["site"].getusersitepackages())
    preloaded = None
    is_parent = os.environ.pop("SANDBOX_FORK", "")
    if is_parent:
        from . import forking  # It must be the first to import ctypes.
    if names := os.environ.pop("SANDBOX_PRELOAD", ""):
        from .preload import Preloaded

        preloaded = Preloaded(names.split(","))
    if is_parent:
        from . import display, program  # noqa: F401 - Each fork would have to compile them.

        forking.stop_thread_pools()
    compile("pass", "", "exec")  # The first call is slow.
    shutdown.freeze(helpers=set(preloaded.helpers if preloaded else ()))
    faulthandler.register(SIGVTALRM, 2, chain=True)
    send(b"ready\0context\0stack=SIGVTALRM")
    if is_parent:
        server = forking.Server()
        shutdown.freeze(helpers=set())
        shutdown.exit_process = forking.exit_process
        server.fork()
    message = receive()
    if preloaded:
        preloaded.unload_shadowed()
    if message[0] == "cell":
        from .cells import Session

        Session().serve(message)
    _, wanted, graded, *arguments = message
    os.close(HOST)
    if graded == "true":
        shutdown.buffered = buffer_output()
    if wanted:
        enable_display()
    if wanted == "value":
        from .program import keep_last_value

        keep_last_value(os.path.abspath(sys.argv[0]))
    sys.argv += arguments
    getattr(sys, "orig_argv", []).extend(arguments)
