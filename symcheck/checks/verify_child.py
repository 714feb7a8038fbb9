"""Really loads a file. Runs in the target interpreter as a script, on Python 2.7 too."""

import os
import sys


def load(path, name, how):
    # type: (str, str, str) -> None
    if how == "import":
        sys.path.insert(0, os.path.dirname(path))
        __import__(name.rpartition(".")[2])
        return
    # ctypes would bring in libffi first, and never look for an init function.
    try:
        if sys.version_info[0] == 2:
            __import__("imp").load_dynamic(name, path)
        else:
            from importlib import machinery, util

            loader = machinery.ExtensionFileLoader(name, path)
            spec = machinery.ModuleSpec(name, loader, origin=path)
            module = sys.modules[name] = util.module_from_spec(spec)
            loader.exec_module(module)
    except ImportError as error:
        if how == "module" or "does not define" not in str(error):
            raise


def main(channel, path, name, how, folder, *imports):
    # type: (str, str, str, str, str, *str) -> None
    sys.path += [folder] if folder else []
    try:
        for module in imports:
            __import__(module)
        if name not in sys.modules or how == "library":
            load(path, name, how)
        answer = "loads"
    except Exception as error:
        answer = "fails" + str(error)
    os.write(int(channel), answer if isinstance(answer, bytes) else os.fsencode(answer))
    os._exit(0)  # what its destructors do is not part of loading


if __name__ == "__main__":
    main(*sys.argv[1:])
