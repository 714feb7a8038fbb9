"""A credential in a variable never reaches a report, whatever the program does with it."""

import pytest

SECRET = "madeup7f3a9c"
USES = """
import ctypes, importlib, os, runpy, sys
value = os.environ[{name!r}]
ctypes.CDLL(value)
ctypes.CDLL("./lib" + os.getenv({name!r}).strip().upper()[1:] + ".so")
ctypes.CDLL("libc.so.6")[value]
ctypes.CDLL("./%({name})s" % os.environ)
ctypes.CDLL(str(os.environ.copy()))
importlib.import_module(value)
exec(value + " (")
runpy.run_path(value + ".py")
sys.path.insert(0, value)
import absent
"""


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HF_TOKEN", SECRET),
        ("AWS_SECRET_ACCESS_KEY", f"/{SECRET}/x"),
        ("PGPASSWORD", SECRET),
        ("credentials", f'{{"key": "{SECRET}"}}'),
        ("DATABASE", f"postgres://me:{SECRET}@db.invalid/x"),
        ("DATA", f"https://files.invalid/x?sig={SECRET}"),
    ],
)
def test_a_credential_is_not_reported(project, cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    project.write("main.py", USES.format(name=name))
    _, out, err = cli("main.py", "-v", "--python", project.env.python)
    assert "main.py:4" in out
    assert SECRET[1:] not in (out + err).lower()


def test_a_template_cannot_reach_into_symcheck(project, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", SECRET)
    field = "{0.match.__func__.__globals__[os].environ[HF_TOKEN]}"
    project.write(
        "main.py", f"import ctypes, pathlib\nctypes.CDLL('{field}'.format(pathlib.Path()))"
    )
    report = project.check()
    assert report.results[0].verdict == "unknown" and SECRET not in str(report)


@pytest.mark.parametrize(
    ("name", "value", "test"),
    [
        ("HF_TOKEN", SECRET, "value"),
        ("HF_TOKEN", SECRET, "value is not None"),
        ("HF_TOKEN", "", "not value"),
        ("USE_AUTH", "1", "value == '1'"),
        ("TOKENIZERS_BACKEND", "rust", "value == 'rust'"),
        ("SIGNING_KEY", "main.py", "os.path.isfile(value)"),
    ],
)
def test_conditions_on_such_variables_are_still_followed(project, monkeypatch, name, value, test):
    monkeypatch.setenv(name, value)
    project.bad("bad")
    source = f"import os\nvalue = os.environ.get({name!r})\nif {test}:\n    import bad"
    project.judge(source, "unresolved-symbol")


def test_a_program_that_restarts_itself_beside_a_credential(project, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", SECRET)
    project.good_library("lib/libgood.so")
    source = """
    import ctypes, os, sys
    if "AGAIN" not in os.environ:
        os.environ["AGAIN"], os.environ["LD_LIBRARY_PATH"] = "1", "lib"
        os.execv(sys.executable, [sys.executable, *sys.argv])
    ctypes.CDLL("libgood.so")
    """
    project.judge(source)
