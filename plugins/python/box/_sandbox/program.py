"""Gets the value of a program's last expression, while the interpreter still runs the program itself.

Python runs a file that starts like a .pyc as bytecode. So the changed program takes the place of the source until its
first instruction. Its stack, line numbers, __main__ and exit are then the usual ones.
This module loads during a call, so it imports only what is built in.
"""

import _ast
import builtins
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

SHOW = "<show last value>"  # No source can spell this name.
pid = 0  # That of the program, whose children have no last value.


def last_expression(tree: _ast.Module, source: bytes) -> "_ast.Expr | None":
    """Returns the expression that ends the code, unless a semicolon follows it."""
    last = tree.body[-1] if tree.body else None
    if not isinstance(last, _ast.Expr):
        return None
    rest = source.splitlines()[(last.end_lineno or 1) - 1][last.end_col_offset :]
    return None if rest.lstrip()[:1] == b";" else last


def show(value: object) -> None:
    if value is not None and os.getpid() == pid:
        try:
            from .display import show_result

            show_result(value)
        except Exception as error:  # The program itself has succeeded.
            os.write(2, f"sandbox: the last value could not be shown: {error!r}\n".encode(errors="replace"))


def keep_last_value(path: str) -> None:
    global pid
    pid = os.getpid()
    importing = sys.modules["_frozen_importlib_external"]
    aside = f"{path}.{pid}~"
    try:
        with open(path, "rb", buffering=0) as file:
            source = file.read()
        tree = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, _ast.Module)
        if last := last_expression(tree, source):
            place = {name: getattr(last, name) for name in last._attributes}
            last.value = _ast.Call(_ast.Name(SHOW, _ast.Load(), **place), [last.value], [], **place)
        bytecode = importing.MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(tree, path, "exec", dont_inherit=True))
        os.rename(path, aside)
    except Exception:
        return  # The interpreter reports a syntax error in its own words.
    try:
        with open(path, "wb") as compiled:
            compiled.write(bytecode)
    except OSError:  # The disk is full.
        os.rename(aside, path)
        return

    def restore(frame: "FrameType", _event: str, _argument: object) -> None:
        if frame.f_code.co_filename == path:
            sys.setprofile(None)
            os.rename(aside, path)
            frame.f_globals["__loader__"] = importing.SourceFileLoader("__main__", path)

    vars(builtins)[SHOW] = show
    sys.setprofile(restore)
