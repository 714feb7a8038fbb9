"""Many files at once: which are roots, and one finding for one fault."""

import os
import pty
import signal
import subprocess
import sys

import pytest

import symcheck
from symcheck.checks.core import batch
from symcheck.checks.dispatch import check_subjects
from symcheck.checks.options import Options
from tests.toolchain import really_load
from tests.wheels.building import ORIGIN, SUFFIX, found, library, module, verdicts


def test_a_library_is_checked_through_its_user(shop):
    plugin = library(shop, "out/libplugin.so", uses=["PyInit_ext"])  # the module supplies that
    module(shop, "out/ext.so", plugin, ORIGIN, "-Wl,--allow-shlib-undefined", uses=["helper"])
    assert really_load(plugin).verdict == "fails"
    assert really_load("out/ext.so").verdict == "loads"
    assert verdicts(symcheck.check("out")) == {"ext.so": "loads", "libplugin.so": "loads"}


def test_module_init_applies_only_to_a_file_that_nothing_needs(shop):
    core = library(shop, "out/libcore.so", defines="PyInit_other")
    assert found(symcheck.check("out")) == [("error", "module-init")]
    module(shop, "out/ext.so", core, ORIGIN, uses=["PyInit_other"])
    assert found(symcheck.check("out")) == []


def test_a_namesake_of_a_needed_library_is_a_root_of_its_own(shop):
    module(shop, "out/a/ext.so", library(shop, "out/a/libx.so"), ORIGIN, uses=["helper"])
    library(shop, "out/b/libx.so", uses=["nowhere"])
    assert [r.verdict for r in symcheck.check("out").results] == ["loads", "loads", "fails"]


def test_what_is_not_meant_to_be_loaded_is_left_out(shop):
    real = library(shop, "out/libreal.so.1")
    (real.parent / "libreal.so").symlink_to(real.name)
    (real.parent / "dangling.so").symlink_to("nothing")
    (real.parent / "loop").symlink_to(".")
    shop.write("out/libscript.so", "INPUT(libreal.so.1)")
    shop.write("out/venv/pyvenv.cfg", "")
    shop.write("out/venv/lib/bad.so", "junk")
    module(shop, f"out/ext{SUFFIX}")
    old = module(shop, "out/ext.cpython-36m-x86_64-linux-gnu.so")
    expected = {"libreal.so.1": "loads", f"ext{SUFFIX}": "loads", old.name: "unknown"}
    assert verdicts(symcheck.check("out")) == expected


def test_a_folder_with_nothing_to_check_is_not_a_pass(shop):
    shop.write("out/readme.txt", "")
    with pytest.raises(symcheck.InputError, match="no shared objects"):
        symcheck.check("out")


@pytest.mark.parametrize("fault", ["absent", "unresolved", "damaged"])
def test_one_broken_dependency_is_one_finding(shop, fault):
    helper = library(shop, "out/libhelper.so", uses=["nowhere"] * (fault == "unresolved"))
    users = [module(shop, f"out/m{n}.so", helper, ORIGIN, uses=["helper"]) for n in range(3)]
    if fault == "absent":
        helper.unlink()
    elif fault == "damaged":
        helper.write_bytes(b"no library at all" * 9)
    report = symcheck.check(shop.root / "out")
    (finding,) = report.findings
    assert "2 other files" in finding.evidence[-1]
    assert {result.verdict for result in report.results} == {"fails"}
    assert report.results[-1].loader_error == really_load(users[-1]).error


def test_different_faults_stay_apart(shop):
    for name in ("first", "second"):
        module(shop, f"out/{name}.so", uses=[f"{name}_missing"])
    report = symcheck.check("out")
    assert [[s.name for s in f.symbols] for f in report.findings] == [
        ["first_missing"],
        ["second_missing"],
    ]


@pytest.fixture
def several(shop):
    helper = library(shop, "out/lib/libhelper.so")
    for number in range(6):
        flags = [helper, "-Wl,-rpath,$ORIGIN/lib"][: number % 3]
        module(shop, f"out/m{number}.so", *flags, uses=["helper"])
    return "out"


def test_the_report_does_not_depend_on_the_jobs(several, forking):
    reports = [symcheck.check(several, jobs=jobs) for jobs in (1, 2, 5)]
    assert len(reports[0].findings) > 1
    assert reports[0] == reports[1] == reports[2]
    with pytest.raises(symcheck.InputError, match="at least 1"):
        symcheck.check(several, jobs=0)


@pytest.mark.parametrize(
    ("mishap", "jobs", "reason"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 2, "died (killed)"),
        (lambda: 1 / 0, 2, "ZeroDivisionError"),
        (lambda: 1 / 0, 1, "ZeroDivisionError"),
    ],
)
def test_a_mishap_costs_one_result(several, forking, monkeypatch, mishap, jobs, reason):
    expected, attempt, parent = verdicts(symcheck.check(several)), batch.first_attempt, os.getpid()

    def unlucky(context, path, after):
        assert (os.getpid() != parent) == (jobs > 1)
        return mishap() if path.endswith("m1.so") else attempt(context, path, after)

    monkeypatch.delenv("SYMCHECK_TRACEBACK", raising=False)
    monkeypatch.setattr(batch, "first_attempt", unlucky)
    report = check_subjects([several], Options(jobs=jobs))
    assert verdicts(report) == {**expected, "m1.so": "unknown"}
    (error,) = report.input_errors
    assert error.startswith("out/m1.so: ") and reason in error


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_on_a_terminal_only(several, monkeypatch, is_terminal):
    script = (
        "import sys; from symcheck.output import progress; from symcheck.cli import main\n"
        "progress._QUIET_SECONDS = 0; main(sys.argv[1:]); print('rich' in sys.modules)"
    )
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty() if is_terminal else os.pipe()
    command = [sys.executable, "-c", script, several, "--python", sys.executable]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, text=True)
    os.write(theirs, b"end")
    assert (b"checking" in os.read(ours, 1 << 16)) == is_terminal
    assert done.stdout.endswith(f"{is_terminal}\n")
    os.close(ours)
    os.close(theirs)


def test_one_file_imports_none_of_this(shop):
    script = "import sys; from symcheck.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, module(shop, "ext.so"), "--python", sys.executable]
    loaded = subprocess.run(command, capture_output=True, text=True).stdout.split()
    assert "symcheck.checks.core.file" in loaded
    assert not {
        "symcheck.packages.wheel",
        "symcheck.checks.core.batch",
        "symcheck.output.progress",
    } & set(loaded)
