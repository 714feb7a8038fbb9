"""Finds out, by importing each, which of an environment's modules work."""

import subprocess

# Each import has a process of its own, since one may crash, or change what the next one loads.
_SCRIPT = """
import importlib, os, pkgutil, signal, sys
for name in sorted({module.name for module in pkgutil.iter_modules(sys.argv[1:])}):
    if not os.fork():
        signal.alarm(300)
        os.dup2(2, 1)
        try:
            importlib.import_module(name)
        except BaseException:
            os._exit(1)
        os._exit(0)
    if os.wait()[1] == 0:
        print(name, flush=True)
"""


def importable(python, folders, variables=None):
    """Return the top-level modules and packages in those folders that import."""
    command = [python, "-B", "-c", _SCRIPT, *folders]
    done = subprocess.run(
        command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    return set(done.stdout.decode().split())
