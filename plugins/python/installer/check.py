"""Prints why no package can be installed, if that is so."""

from find_pip import NO_PIP, find_pip

if not find_pip():
    print(NO_PIP)
