"""Pauses the interpreter at the end of its start-up until the code has arrived.

For a run, the interpreter then opens and runs the source itself, so nothing of ours is on the stack.
"""

import sys

import _sandbox

is_first = _sandbox.restore_path()  # A subinterpreter comes here too.
del sys.modules[__name__]
try:
    __import__(__name__)  # The toolchain's own sitecustomize takes this one's place.
    failure = None
except Exception as error:
    failure = error
if is_first:
    _sandbox.serve()  # Outside the handler, or every error in a cell would be chained to that one.
if failure:
    raise failure  # If there is no other sitecustomize, site expects the ImportError.
