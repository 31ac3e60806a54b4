"""The worker. This file is compiled at every start: keep it short, and import only what is built in or loaded."""

import gc
import os
import sys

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
        return [os.fsdecode(field) for field in host.read(int(length)).split(b"\0")]


def withdraw() -> None:
    """Gives our place on the module path to the packages, so that children find those and not us."""
    packages = [BOX + "/packages"] if os.path.isdir(BOX + "/packages") else []
    place = sys.path.index(FOLDER)
    sys.path[place : place + 1] = packages
    sys.path_importer_cache.pop(FOLDER, None)
    del os.environ["PYTHONPATH"]
    if packages:
        os.environ["PYTHONPATH"] = packages[0]


def warm() -> None:
    compile("pass", "", "exec")
    # Collections at exit skip what is frozen. __main__ must not be, or its unclosed files would never be flushed.
    gc.freeze()
    main = type(sys)("__main__")
    vars(main).update(vars(sys.modules["__main__"]))
    sys.modules["__main__"] = main


def serve() -> None:
    preloaded = None
    if names := os.environ.pop("SANDBOX_PRELOAD", ""):
        from .preload import Preloaded

        preloaded = Preloaded(names.split(","))
    warm()
    send(b"ready")
    _, *arguments = receive()
    if preloaded:
        preloaded.give_way()
    os.close(HOST)
    sys.argv += arguments
    getattr(sys, "orig_argv", []).extend(arguments)
