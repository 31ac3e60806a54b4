"""Makes a cell's threads and child processes behave as a program's do, or says why they don't."""

from __future__ import annotations

import sys
import threading
import time
import traceback
from types import FunctionType
from typing import Any
from weakref import WeakSet

# A program waits for its threads without end. A cell may have started a server for later cells.
THREAD_WAIT_SECONDS = 3

# The threads that a result has reported as left running.
reported: WeakSet[threading.Thread] = WeakSet()


def is_idle(thread: threading.Thread) -> bool:
    """Reports whether the thread belongs to an executor that has no work."""
    if hasattr(thread, "pending_work_items"):
        return not thread.pending_work_items
    queue = getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", {}).get(thread)
    frame = sys._current_frames().get(thread.ident or 0)
    return queue is not None and queue.empty() and (not frame or frame.f_code.co_name == "_worker")


def runs_a_cell(thread: threading.Thread) -> bool:
    frame = sys._current_frames().get(thread.ident or 0)
    return bool(frame) and any(each.f_code.co_filename.startswith("<cell ") for each, _ in traceback.walk_stack(frame))


def working_threads() -> list[threading.Thread]:
    others = (thread for thread in threading.enumerate() if thread is not threading.main_thread())
    return [thread for thread in others if thread not in reported and not is_idle(thread)]


def await_threads() -> None:
    deadline = time.monotonic() + THREAD_WAIT_SECONDS
    while time.monotonic() < deadline and any(not thread.daemon for thread in working_threads()):
        time.sleep(0.005)


def report_threads() -> None:
    if left := [thread for thread in working_threads() if not thread.daemon or runs_a_cell(thread)]:
        reported.update(left)
        print(
            f"sandbox: threads are still running ({', '.join(thread.name for thread in left[:5])}). They are paused "
            "until the session's next Python call, which gets what they print. Call join() to wait for them.",
            file=sys.stderr,
        )


def has_definitions() -> bool:
    values = list(vars(sys.modules["__main__"]).values())
    return any(isinstance(value, (type, FunctionType)) and value.__module__ == "__main__" for value in values)


def patch_multiprocessing(context: Any) -> None:
    """Forks children. Those that start afresh find functions by importing the program, and a session has no file."""
    context._default_context._default_context = context._concrete_contexts["fork"]

    def fork_if_needed(kind: Any) -> None:
        start, told = kind._Popen, False

        def start_or_fork(process: object) -> object:
            nonlocal told
            if not has_definitions():
                return start(process)
            if not told:
                told = True
                print(
                    f"sandbox: with cells or magics, multiprocessing uses fork in place of {kind._start_method}, "
                    "so that its processes have the code's functions.",
                    file=sys.stderr,
                )
            return context.ForkProcess._Popen(process)

        kind._Popen = staticmethod(start_or_fork)

    fork_if_needed(context.SpawnProcess)
    fork_if_needed(context.ForkServerProcess)
