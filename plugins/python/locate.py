"""Prints the interpreter, then what it needs: never a whole prefix, which may be a project or ~/.local."""

import os
import sys

# Not resolved: a virtual environment is recognised by where its link stands.
print(sys.executable)
for prefix in sorted({sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}):
    parts = ["bin", "lib", "lib64", "pyvenv.cfg"]
    if os.path.isdir(os.path.join(prefix, "conda-meta")):
        parts += ["share", "ssl", "etc/fonts"]
    for part in parts:
        print(os.path.join(prefix, part))
