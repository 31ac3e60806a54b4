"""Holds the interpreter at the end of its start-up until the code has arrived.

The interpreter then opens and runs the source itself, so nothing of ours is on the stack.
"""

import sys

import _sandbox

_sandbox.withdraw()
del sys.modules[__name__]
try:
    # The toolchain's own sitecustomize takes this one's place. If there is none, site expects the ImportError.
    __import__(__name__)
finally:
    _sandbox.serve()
