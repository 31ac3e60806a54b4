"""The worker: holds the interpreter at the end of its start-up until the code has arrived.

The interpreter then opens and runs the source itself, so nothing of this file is on the stack.
It is compiled at every start: keep it short, and import only what is built in or already loaded.
"""

import gc
import os
import sys

HOST = 3


def send(message: bytes) -> None:
    os.write(HOST, b"%d\n%b" % (len(message), message))


def receive() -> list[str]:
    with open(HOST, "rb", closefd=False) as host:
        length = host.readline()
        if not length:
            os._exit(0)  # The box was not needed.
        return [os.fsdecode(field) for field in host.read(int(length)).split(b"\0")]


def withdraw() -> None:
    """Leaves the module path, so that neither the code nor its children find this file."""
    folder = os.path.dirname(__file__)
    sys.path.remove(folder)
    sys.path_importer_cache.pop(folder, None)
    del sys.modules[__name__]
    others = [entry for entry in os.environ.pop("PYTHONPATH").split(os.pathsep) if entry != folder]
    if others:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)


def warm() -> None:
    compile("pass", "", "exec")
    # Collections at exit skip what is frozen. __main__ must not be, or its unclosed files would never be flushed.
    gc.freeze()
    main = type(sys)("__main__")
    vars(main).update(vars(sys.modules["__main__"]))
    sys.modules["__main__"] = main


def wait() -> None:
    send(b"ready")
    arguments = receive()[1:]
    os.close(HOST)
    sys.argv += arguments
    getattr(sys, "orig_argv", []).extend(arguments)


withdraw()
try:
    # The toolchain's own sitecustomize takes this one's place. If there is none, site expects the ImportError.
    __import__(__name__)
finally:
    warm()
    wait()
