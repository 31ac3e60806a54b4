"""Runs the cells of a session in __main__."""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import linecache
import os
import signal
import sys
import traceback
from types import CodeType, FrameType

from . import BOX, FOLDER, HOST, outputs, receive, send
from .display import display, forms_of

SOURCE = BOX + "/support/cell.py"
CO_COROUTINE = 0x80  # As in inspect, which is slow to import.
INTERRUPTED = 128 + signal.SIGINT


class Session:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self.variables = vars(sys.modules["__main__"])
        self.program = sys.argv[0]
        self.interruptible = False
        self.stdin = sys.stdin
        os.set_inheritable(HOST, False)
        sys.path.insert(0, BOX + "/work")
        vars(builtins)["display"] = display

    def serve(self, message: list[str]) -> None:
        signal.signal(signal.SIGINT, self.interrupt)
        while True:
            _, number, *arguments = message
            sys.argv = [self.program, *arguments]
            self.reopen_stdin()
            invalidate_import_caches()
            code = self.run_and_report(f"<cell {number}>")
            for stream in sys.stdout, sys.stderr:
                with contextlib.suppress(Exception):  # The cell may have closed or replaced it.
                    stream.flush()
            if os.getpid() != self.pid:
                os._exit(code)  # A forked child has run off the end of the cell.
            send(b"done\0%d" % code)
            message = receive()

    def interrupt(self, _signal: int, _frame: FrameType | None) -> None:
        if self.interruptible:
            raise KeyboardInterrupt

    def reopen_stdin(self) -> None:
        """Drops what the last cell left in the buffer. exit() closes the stream, so the descriptor must outlive it."""
        with contextlib.suppress(OSError):  # A cell has closed the descriptor itself.
            stream = io.TextIOWrapper(open(0, "rb", closefd=False), self.stdin.encoding, self.stdin.errors, "\n")  # noqa: SIM115
            vars(sys).update(stdin=stream, __stdin__=stream)

    def run_and_report(self, name: str) -> int:
        """Runs the cell and returns its exit code."""
        try:
            try:
                self.interruptible = True
                try:
                    self.run(name)
                finally:
                    if (plots := sys.modules.get(f"{__package__}.plots")) and os.getpid() == self.pid:
                        plots.show_remaining()
            finally:
                self.interruptible = False
                signal.signal(signal.SIGINT, self.interrupt)  # The cell may have set its own handler.
        except BaseException as error:
            return report(error)
        return 0

    def run(self, name: str) -> None:
        with open(SOURCE, "rb", buffering=0) as file:
            source = file.read()
        lines = source.splitlines()
        linecache.cache[name] = len(source), None, [line.decode(errors="replace") + "\n" for line in lines], name
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        tree = compile(source, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.Module)
        last = take_last_expression(tree, lines)
        # Both are compiled first, so that a cell with a syntax error does nothing.
        statements = compile(tree, name, "exec", flags, dont_inherit=True)
        expression = compile(last, name, "eval", flags, dont_inherit=True) if last else None
        self.evaluate(statements)
        value = self.evaluate(expression) if expression else None
        if value is not None and os.getpid() == self.pid:
            self.variables["_"] = value
            forms = forms_of(value)
            try:
                outputs.write(forms, "-result")
            except OSError:  # On a full disk, the value may be what shows which file to delete.
                print(forms.get("txt", b"").decode(errors="replace"))

    def evaluate(self, code: CodeType) -> object:
        if not code.co_flags & CO_COROUTINE:
            return eval(code, self.variables)
        from .awaiting import complete

        return complete(eval(code, self.variables))


def take_last_expression(tree: ast.Module, lines: list[bytes]) -> ast.Expression | None:
    """Removes and returns the expression that ends the cell, unless a semicolon follows it."""
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, ast.Expr) or lines[(last.end_lineno or 1) - 1][last.end_col_offset :].lstrip()[:1] == b";":
        return None
    tree.body.pop()
    return ast.Expression(last.value)


def invalidate_import_caches() -> None:
    """Does the work of importlib.invalidate_caches, which in some versions imports many other modules."""
    for folder, finder in list(sys.path_importer_cache.items()):
        if finder is None:
            del sys.path_importer_cache[folder]
        elif hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()


def report(error: BaseException) -> int:
    """Prints what the interpreter would print if the error ended it, and returns the exit code."""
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


def hide_own_frames(summary: traceback.TracebackException) -> None:
    frames = summary.stack
    if frames and frames[0].filename == __file__:  # Also drop asyncio's frames that lead to the cell.
        del frames[: next((i for i, frame in enumerate(frames) if frame.filename.startswith("<cell ")), 0)]
    frames[:] = [frame for frame in frames if not frame.filename.startswith(FOLDER)]
    for linked in summary.__cause__, summary.__context__, *(getattr(summary, "exceptions", None) or ()):
        if linked:
            hide_own_frames(linked)
