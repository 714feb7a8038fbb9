"""conda-forge's CPython for Windows under Wine, set up once in the cached folder."""

import os
import shutil
import subprocess
import sys

from tests.real.installs import CACHE, UnavailableError

FOLDER = CACHE / "wine"
DRIVE = FOLDER / "prefix/drive_c"
HOME = DRIVE / "python"
SITE = HOME / "Lib/site-packages"
# Nothing is to be downloaded or debugged. Wine's own C and C++ runtimes give way to Microsoft's.
_QUIET = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
_RUNTIMES = "ucrtbase=n,b;msvcp140,msvcp140_1,msvcp140_2,vcomp140,vcruntime140,vcruntime140_1=n"


def _variables(debug="-all", overrides=f"{_QUIET};{_RUNTIMES}"):
    kept = {name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ}
    own = {"WINEPREFIX": str(DRIVE.parent), "WINEDEBUG": debug, "WINEDLLOVERRIDES": overrides}
    return kept | own | {"LANG": "C.UTF-8", "PYTHONIOENCODING": "utf-8"}


def windows_python():
    """Its path on this machine."""
    if not (FOLDER / "done").exists():
        if not (shutil.which("wine") and shutil.which("micromamba")):
            raise UnavailableError("wine or micromamba is not on PATH")
        shutil.rmtree(FOLDER, ignore_errors=True)
        FOLDER.mkdir(parents=True)
        for command in ("wineboot -i", "wine winecfg -v win10", "wineserver -w"):
            variables = _variables(overrides=_QUIET)
            subprocess.run(command.split(), env=variables, capture_output=True, check=True)
        create = ["micromamba", "create", "-qy", "-p", HOME, "--platform=win-64"]
        subprocess.run([*create, "-c", "conda-forge", "python=3.11"], check=True)
        shutil.rmtree(HOME / "lib", ignore_errors=True)  # pip, laid out for Linux, would hide Lib
        (FOLDER / "done").touch()
    return HOME / "python.exe"


def run(*arguments, python=None, cwd=DRIVE, debug="-all", text=""):
    """It starts only with pipes for streams. Wine's server would keep them open for some time."""
    command = ["wine", python or windows_python(), *map(str, arguments)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": _variables()}
    if subprocess.run(["wineserver", "-p30"], **pipes).returncode == 0:
        subprocess.run(["wineboot"], **pipes)
    options = {"input": text, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
    return subprocess.run(command, env=_variables(debug), cwd=cwd, timeout=900, **options)


def install(*requirements, site=SITE):
    """By this machine's uv, which can resolve for another system."""
    uv = [sys.executable, "-m", "uv", "pip", "install", "-q", "--link-mode=copy", "--target", site]
    platform = ["--python-platform=windows", "--python-version=3.11"]
    subprocess.run([*uv, *platform, *requirements], check=True)
