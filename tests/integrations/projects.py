"""Small projects, and running the tools that build them."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from tests.toolchain import require

REPOSITORY = Path(__file__).parents[2]
PIP_WHEEL = (sys.executable, "-m", "pip", "wheel", "-v", "--no-deps", "--no-index", "-w", "dist")
PIP_WHEEL += ("--disable-pip-version-check", "--no-cache-dir")


class Run(NamedTuple):
    status: int
    output: str


def run(*command, **options):
    require("gcc", command[0])
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    return Run(done.returncode, done.stdout)


def passes(*command, **options):
    status, output = run(*command, **options)
    assert status == 0, output
    return output


def stops(*command, **options):
    status, output = run(*command, **options)
    assert status != 0, output
    assert "Traceback" not in output, output
    return output


def module_source(name, *calls):
    """An extension module that calls those functions as it is imported. It needs no headers."""
    declarations = "".join(f"int {function}(void);\n" for function in calls)
    body = "".join(f"{function}(); " for function in calls)
    create = f'void *PyModule_Create2(void *, int);\nvoid *d[13] = {{(void *)1, [5] = "{name}"}};\n'
    init = f"void *PyInit_{name}(void) {{ {body}return PyModule_Create2(d, 3); }}\n"
    return declarations + create + init


def copy_sample(name, folder):
    shutil.copytree(REPOSITORY / "samples" / name, folder, dirs_exist_ok=True)


def break_sample(path):
    """Deletes the line that the sample offers for it, and gives back the whole text."""
    text = Path(path).read_text()
    kept = [line for line in text.splitlines(keepends=True) if "delete this line" not in line]
    Path(path).write_text("".join(kept))
    return text


def unpack_wheel(into):
    (wheel,) = Path("dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(into)
    return into


def assert_imports(statement, folder):
    passes(sys.executable, "-c", statement, cwd=folder)
