import os
import sys

# `python -m` puts the working directory first, where a file under check could pose as a module.
if sys.path and sys.path[0] == os.getcwd() and not sys.flags.safe_path:
    del sys.path[0]

from symcheck.cli import run_process

run_process()
