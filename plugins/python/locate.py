"""Prints the interpreter, then what it needs: never a whole prefix, which may be a project or ~/.local."""

import os
import site
import sys

# Not resolved: a virtual environment is recognised by where its link stands.
print(sys.executable)
for prefix in sorted({sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}):
    parts = ["bin", "lib", "lib64", "pyvenv.cfg"]
    if os.path.isdir(os.path.join(prefix, "conda-meta")):
        parts += ["share", "ssl", "etc/fonts"]
    for part in parts:
        print(os.path.join(prefix, part))

# What `pip install --user` added. A virtual environment sees that only if it sees the base's packages too.
if sys.base_prefix in site.PREFIXES and not os.environ.get("PYTHONNOUSERSITE"):
    user_site = site.getusersitepackages()
    if os.path.isabs(user_site) and os.path.isdir(user_site):
        print(user_site)
        print(f"PYTHONUSERBASE={site.getuserbase()}")
