"""Runs the cells of a session in __main__."""

from __future__ import annotations

import _thread
import ast
import builtins
import contextlib
import linecache
import os
import signal
import sys
import traceback
from types import CodeType, FrameType

from . import BOX, BUILTINS, FOLDER, HOST, enable_display, fork_children, outputs, receive, send
from .display import show_result
from .modules import UserModules, invalidate_import_caches
from .program import last_expression
from .streams import Streams

__builtins__ = BUILTINS

SOURCE = BOX + "/support/cell.py"
CO_COROUTINE = 0x80  # As in inspect, which is slow to import.
FUTURE_FLAGS = 0x1FE0000  # The bits of a code object that "from __future__ import" sets.
INTERRUPTED = 128 + signal.SIGINT


class Session:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self.variables = vars(sys.modules["__main__"])
        self.program = sys.argv[0]
        self.interruptible = False
        self.flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.streams = Streams(by_line=outputs.AS_DATA)  # Those callers take each write as a line.
        self.modules = UserModules()
        os.set_inheritable(HOST, False)
        work = os.path.realpath(BOX + "/work") if outputs.AS_DATA else BOX + "/work"
        sys.path.insert(0, work)
        enable_display()
        # As an attribute of __main__, it would make multiprocessing and inspect look for the file.
        vars(builtins)["__file__"] = f"{work}/{os.path.basename(self.program)}"
        fork_children()

    def serve(self, message: list[str]) -> None:
        """Never returns, because the interpreter would go on to run a file."""
        write, leave = os.write, os._exit
        try:
            signal.signal(signal.SIGINT, self.interrupt)
            while True:
                self.answer(message)
                message = receive()
        except BaseException as error:
            write(2, f"sandbox: a cell has damaged the interpreter, which must be replaced: {error!r}\n".encode())
        finally:
            leave(1)

    def answer(self, message: list[str]) -> None:
        _, number, *arguments = message
        sys.argv = [self.program, *arguments]
        self.streams.begin_cell()
        outputs.begin_call()
        invalidate_import_caches()
        self.variables.setdefault("__builtins__", builtins)
        self.variables.setdefault("__name__", "__main__")
        self.variables.pop("__warningregistry__", None)  # It would hide a warning that an earlier cell gave too.
        code = self.run_and_report(f"<cell {number}>")
        if os.getpid() != self.pid:
            os._exit(code)  # A forked child has run off the end of the cell.
        self.modules.record()
        send(b"done\0%d" % code)

    def interrupt(self, _signal: int, _frame: FrameType | None) -> None:
        if self.interruptible:
            raise KeyboardInterrupt

    def run_and_report(self, name: str) -> int:
        """Runs the cell and returns its exit code."""
        code = 0
        try:
            try:
                self.interruptible = True
                try:
                    self.run(name)
                    if _thread._count():
                        from .concurrency import await_threads

                        await_threads()
                finally:
                    if (plots := sys.modules.get(f"{__package__}.plots")) and os.getpid() == self.pid:
                        plots.show_remaining()
                        plots.saved.clear()  # A later call does not return those files again.
            finally:
                self.interruptible = False
                signal.signal(signal.SIGINT, self.interrupt)  # The cell may have set its own handler.
                signal.alarm(0)  # It would go off in a later cell.
                self.streams.restore()
        except BaseException as error:
            code = report(error)
            if isinstance(error, TypeError) and str(error).endswith("object is not callable"):
                report_hidden_builtins(error, self.variables)
        if _thread._count():
            from .concurrency import report_threads

            report_threads()
        return code

    def run(self, name: str) -> None:
        with open(SOURCE, "rb", buffering=0) as file:
            source = file.read()
        lines = source.splitlines()
        linecache.cache[name] = len(source), None, [line.decode(errors="replace") + "\n" for line in lines], name
        self.modules.unload_if_changed(source)
        tree = compile(source, name, "exec", self.flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.Module)
        if last := last_expression(tree, source):
            tree.body.pop()
        # Both are compiled first, so that a cell with a syntax error does nothing.
        statements = compile(tree, name, "exec", self.flags, dont_inherit=True)
        self.flags |= statements.co_flags & FUTURE_FLAGS
        expression = compile(ast.Expression(last.value), name, "eval", self.flags, dont_inherit=True) if last else None
        if expression and expression.co_flags & CO_COROUTINE:
            from .awaiting import prepare

            prepare()
        self.evaluate(statements)
        value = self.evaluate(expression) if expression else None
        if value is not None and os.getpid() == self.pid:
            self.variables["_"] = value
            show_result(value)

    def evaluate(self, code: CodeType) -> object:
        if not code.co_flags & CO_COROUTINE:
            return eval(code, self.variables)
        from .awaiting import complete

        return complete(eval(code, self.variables))


def report(error: BaseException) -> int:
    """Prints what the interpreter would print if the error ended it, and returns the exit code."""
    if outputs.AS_DATA and report_as_data(error):
        return 1
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return (error.code or 0) & 0xFF
    with contextlib.suppress(Exception):  # The cell may have closed stderr.
        if isinstance(error, SystemExit):
            print(error.code, file=sys.stderr)
        else:
            summary = traceback.TracebackException.from_exception(error)
            hide_own_frames(summary)
            sys.stderr.write("".join(summary.format()))
    return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1


def report_as_data(error: BaseException) -> bool:
    """Returns false if the error must be printed after all, as on a full disk."""
    try:
        summary = traceback.TracebackException.from_exception(error)
        hide_own_frames(summary)
        outputs.write_error(type(error).__name__, str(summary), "".join(summary.format()))
    except Exception:
        return False
    return True


def report_hidden_builtins(error: TypeError, variables: dict[str, object]) -> None:
    """After list = [1], list() fails in every later cell, far from the cause."""
    line = traceback.extract_tb(error.__traceback__)[-1].line or ""
    for name in sorted(variables.keys() & BUILTINS.keys()):
        if f"{name}(" in line and not callable(variables[name]):
            print(f"sandbox: the session's variable {name} hides the built-in one. Run: del {name}", file=sys.stderr)


def hide_own_frames(summary: traceback.TracebackException) -> None:
    frames = summary.stack
    if frames and frames[0].filename == __file__:  # Also drop asyncio's frames that lead to the cell.
        del frames[: next((i for i, frame in enumerate(frames) if frame.filename.startswith("<cell ")), 0)]
    frames[:] = [frame for frame in frames if not frame.filename.startswith(FOLDER)]
    for linked in summary.__cause__, summary.__context__, *(getattr(summary, "exceptions", None) or ()):
        if linked:
            hide_own_frames(linked)
