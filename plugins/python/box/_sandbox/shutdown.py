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
        vars(sys)["_sandbox_sweeper"] = Sweeper()
        if self.exit_process and has_succeeded():
            vars(sys)["sandbox_exit"] = EarlyExit(self.exit_process)  # Names without an underscore are cleared last.


def has_succeeded() -> bool:
    """Reports whether the exit code is sure to be 0: the program has run to its end, and its output has been written.

    The interpreter sets __loader__, __file__ and __cached__ to run a program, and removes the last two unless it exits.
    """
    main = getattr(sys.modules.get("__main__"), "__dict__", {})
    if "__file__" in main or "__cached__" in main or not hasattr(main.get("__loader__"), "path"):
        return False
    return not hasattr(sys, "last_value") and all(is_unbuffered(vars(sys).get(name)) for name in ("stdout", "stderr"))


def is_unbuffered(stream: object) -> bool:
    return type(stream) is io.TextIOWrapper and type(stream.buffer) is io.FileIO and stream.write_through


class EarlyExit:
    """Ends a fork once nothing is left to finalise. Freeing the interpreter's own objects would copy their pages."""

    def __init__(self, exit_process: "Callable[[int], object]") -> None:
        self.exit_process = exit_process

    def __del__(self) -> None:
        gc.collect()
        if not any(kept is not self and hasattr(type(kept), "__del__") for kept in gc.get_objects()):
            self.exit_process(0)


class Sweeper:
    """Finalises what the skipped modules keep alive: one class in typing's cache can refer to all of __main__.

    It is kept in sys, which the interpreter clears after all other modules.
    """

    def __del__(self) -> None:
        files = io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom
        for variables in [kept for kept in gc.get_objects() if type(kept) is dict and "__builtins__" in kept]:
            while variables.get("__name__") == "__main__":
                variables.popitem()  # The newest goes first, so its finaliser still finds the older ones.
        for survivor in gc.get_objects():
            if type(survivor) in files:
                try:  # noqa: SIM105 - contextlib is slow to import.
                    survivor.flush()
                except (OSError, ValueError):
                    pass  # It is closed.
