"""Speeds up the interpreter's exit, by finalising only what the code created and skipping what was loaded before."""

import atexit
import gc
import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Shutdown:
    def __init__(self) -> None:
        self.skipped: dict[str, object] = {}
        self.exit_process: Callable[[int], object] | None = None
        self.buffered: list[io.TextIOWrapper] = []  # Standard streams, which are frozen and so never finalised.
        self.cycle = self  # Once frozen, a cycle is never freed.
        atexit.register(self.skip_startup_modules)  # The first to be registered is the last to run.

    def freeze(self, helpers: set[str]) -> None:
        """Marks the end of the start-up. The user's own helper modules are finalised as usual."""
        finalised = helpers | {"__main__", "builtins", "sys"}
        self.skipped = {name: module for name, module in sys.modules.items() if name.split(".")[0] not in finalised}
        gc.freeze()
        # Collections skip what is frozen. __main__ must not be, or its unclosed files would never be flushed.
        main = type(sys)("__main__")
        vars(main).update(vars(sys.modules["__main__"]))
        sys.modules["__main__"] = main

    def skip_startup_modules(self) -> None:
        for name, module in self.skipped.items():
            if sys.modules.get(name) is module:
                del sys.modules[name]
        vars(sys)["_sandbox_sweeper"] = Sweeper(self.buffered)
        if self.exit_process and has_succeeded(self.buffered):
            # Names without an underscore are cleared last.
            vars(sys)["sandbox_exit"] = EarlyExit(self.exit_process, self.buffered)


def has_succeeded(buffered: list[io.TextIOWrapper]) -> bool:
    """Reports whether the exit code is sure to be 0: the program has run to its end, and its output has been written.

    The interpreter sets __loader__, __file__ and __cached__ to run a program, and removes the last two unless it exits.
    Newer releases remove them after SystemExit too, and leave no trace of its code.
    """
    if sys.version_info >= (3, 13):
        return False
    main = getattr(sys.modules.get("__main__"), "__dict__", {})
    if "__file__" in main or "__cached__" in main or not hasattr(main.get("__loader__"), "path"):
        return False
    streams = [vars(sys).get(name) for name in ("stdout", "stderr")]
    if hasattr(sys, "last_value") or not all(is_unbuffered(stream) or stream in buffered for stream in streams):
        return False
    return all(map(flush, buffered))


def flush(file: io.IOBase) -> bool:
    try:
        file.flush()
    except (OSError, ValueError):
        return False  # It is closed.
    return True


def is_unbuffered(stream: object) -> bool:
    return type(stream) is io.TextIOWrapper and type(stream.buffer) is io.FileIO and stream.write_through


class EarlyExit:
    """Ends a fork once nothing is left to finalise. Freeing the interpreter's own objects would copy their pages."""

    def __init__(self, exit_process: "Callable[[int], object]", buffered: list[io.TextIOWrapper]) -> None:
        self.exit_process, self.buffered = exit_process, buffered

    def __del__(self) -> None:
        gc.collect()
        ours = {id(self), *(id(stream.buffer) for stream in self.buffered)}
        finalisers = (kept for kept in gc.get_objects() if hasattr(type(kept), "__del__"))
        if all(map(flush, self.buffered)) and all(id(kept) in ours for kept in finalisers):
            self.exit_process(0)


class Sweeper:
    """Finalises what the skipped modules keep alive: one class in typing's cache can refer to all of __main__.

    It is kept in sys, which the interpreter clears after all other modules.
    """

    def __init__(self, buffered: list[io.TextIOWrapper]) -> None:
        self.buffered = buffered

    def __del__(self) -> None:
        files = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
        for variables in [kept for kept in gc.get_objects() if type(kept) is dict and "__builtins__" in kept]:
            while variables.get("__name__") == "__main__":
                variables.popitem()  # The newest goes first, so its finaliser still finds the older ones.
        for survivor in gc.get_objects() + self.buffered:
            if type(survivor) in files:
                flush(survivor)
