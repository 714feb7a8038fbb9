"""The entry point of `symcheck` and of `python -m symcheck`."""

import os
import sys

from symcheck.host.own_path import own_import_path


def main() -> None:
    # `python -m` puts the working directory first, where a file under check could pose as a module.
    try:
        if sys.path and sys.path[0] == os.getcwd() and not sys.flags.safe_path:
            del sys.path[0]
    except FileNotFoundError:  # it has been deleted
        pass
    sys.path[:] = own_import_path()

    from symcheck.cli import run_process

    run_process()


if __name__ == "__main__":
    main()
