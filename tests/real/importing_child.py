"""Really loads some installed files, each in a process of its own, and prints what happened.

The arguments are site-packages and paths under it. A module is imported by its name, and any
other file is opened. Whatever that maps into the process counts as loaded too.
"""

import ctypes
import importlib
import json
import os
import sys
from contextlib import suppress

SITE, *MEMBERS = sys.argv[1:]


def load(member):
    path = os.path.join(SITE, member)
    try:
        importlib.import_module(member.partition(".")[0].replace("/", "."))
    except BaseException as error:  # it is no module, or its Python code has failed
        if getattr(error, "path", None) == path and "does not define" not in str(error):
            return str(error)
    try:
        ctypes.CDLL(path)
    except OSError as error:
        return str(error)
    return None


def in_child(member):
    reading, writing = os.pipe()
    if not os.fork():
        error = load(member)
        with open("/proc/self/maps") as maps:
            mapped = {line.split()[-1] for line in maps}
        with os.fdopen(writing, "w") as stream:
            json.dump([error, [m for m in MEMBERS if os.path.join(SITE, m) in mapped]], stream)
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as stream:
        answer = stream.read()
    os.wait()
    return json.loads(answer) if answer else ("crashed", [])


def main():
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some packages greet whoever imports them
    for top in {member.partition("/")[0] for member in MEMBERS if "/" in member}:
        with suppress(Exception):
            importlib.import_module(top)
    errors, loaded = {}, set()
    for member in MEMBERS:
        errors[member], mapped = in_child(member)
        loaded.update(mapped)
    json.dump({m: None if m in loaded else error for m, error in errors.items()}, output)
    output.close()
    os._exit(0)


main()
