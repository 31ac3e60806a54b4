"""Finds a pip for this Python. A virtual environment that uv made has none of its own."""

import glob
import importlib.util
import os
import site
import sys
import sysconfig

NO_PIP = (
    f"{sys.executable} has no pip, and neither has the Python that it was made from: "
    "add it with `uv pip install pip`, with `-m ensurepip`, or with the system's python3-pip package"
)


def find_pip() -> str:
    """Returns the folder or the wheel from which pip can be imported, or "" if there is none."""
    if (own := importlib.util.find_spec("pip")) and own.origin:
        return os.path.dirname(os.path.dirname(own.origin))
    # Distributions move the wheel that ensurepip installs.
    bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    for folder in filter(None, [sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled]):
        if wheels := glob.glob(os.path.join(glob.escape(folder), "pip-*.whl")):
            return max(wheels)
    in_base = site.getsitepackages([sys.base_prefix])
    return next((folder for folder in in_base if os.path.isfile(os.path.join(folder, "pip", "__main__.py"))), "")
