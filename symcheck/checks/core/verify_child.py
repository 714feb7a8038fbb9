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


def take_step(module, place, details):
    # type: (str, str, str) -> None
    mode, _, function = details.partition(" ")
    if not module:
        library = __import__("ctypes").CDLL(place, int(mode or 0))
        getattr(library, function or "_name")
        return
    sys.path[:0] = [folder for folder in place.split(os.pathsep) if folder not in sys.path]
    if os.name == "nt":
        __import__(module)
        return
    flags = sys.getdlopenflags()
    sys.setdlopenflags(int(mode or flags))
    __import__(module)
    sys.setdlopenflags(flags)


def main(channel, path, name, how, folder, *imports):
    # type: (str, str, str, str, str, *str) -> None
    sys.path += [folder] if folder else []
    try:
        if how == "steps":
            for start in range(0, len(imports), 3):
                take_step(*imports[start : start + 3])
        else:
            for module in imports:
                __import__(module)
            if name not in sys.modules or how == "library":
                load(path, name, how)
        answer = "loads"
    except Exception as error:
        answer = type(error).__name__ + ": " + str(error)
    with open(channel, "wb") as file:
        file.write(answer if isinstance(answer, bytes) else os.fsencode(answer))
    os._exit(0)  # what its destructors do is not part of loading


if __name__ == "__main__":
    main(*sys.argv[1:])
