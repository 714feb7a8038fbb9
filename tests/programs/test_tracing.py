"""What `symcheck run` does to a program's surroundings, and what it says of an incomplete trace."""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest

from symcheck.host.tracing import running
from tests.harmless.test_differential import wait_for
from tests.programs.support import extension
from tests.programs.test_running import RUN, run
from tests.toolchain import require

SWALLOWS = "try:\n    import bad\nexcept ImportError:\n    pass\n"


def result_of(project, source, **keywords):
    done = run(project, source, "--format", "json", "--output", "report.json", **keywords)
    (result,) = json.loads((project.shop.root / "report.json").read_text())["results"]
    return done, result


def causes(result):
    return [(finding["severity"], finding["cause"]) for finding in result["findings"]]


def test_a_program_that_closes_its_descriptors_is_still_traced(project):
    project.bad("bad")
    _, result = result_of(project, f"import os\nos.closerange(0, 256)\n{SWALLOWS}")
    assert (result["verdict"], causes(result)) == ("loads", [("note", "unresolved-symbol")])


def test_a_program_with_no_descriptor_to_spare_gets_none_of_ours(project):
    source = "import os\nprint(sorted(os.listdir('/proc/self/fd')))"
    assert run(project, source).stdout == project.really("main.py").stdout


def test_the_trace_is_private(project):
    source = "import os\npath = os.environ['SYMCHECK_TRACE']\n"
    source += "print(os.stat(path).st_mode, os.stat(os.path.dirname(path)).st_mode)"
    modes = run(project, source).stdout.split()
    assert [stat.S_IMODE(int(mode)) for mode in modes] == [0o600, 0o700]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_library_still_searches_its_own_run_path(project, monkeypatch, compiler):
    require(compiler)
    (tools := project.shop.root / "tools").mkdir()
    (tools / "cc").symlink_to(shutil.which(compiler))
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tools))
    project.good_library("plugins/libplugin.so")
    host = '#include <dlfcn.h>\nint finds(void) { return dlopen("libplugin.so", 2) != 0; }'
    project.shop.write("host.c", host)
    link = ["cc", "-shared", "-fPIC", "host.c", "-o", "host.so", "-Wl,-rpath,$ORIGIN/plugins"]
    subprocess.run([*link, "-ldl"], check=True)
    done = run(project, "import ctypes\nprint(ctypes.CDLL('./host.so').finds())")
    assert done.stdout == "1\n" and ": loads" in done.stderr


def test_a_library_that_is_closed_again_has_loaded(project):
    start = "__attribute__((constructor)) static void go(void) { dlclose(dlopen(NAME, 2)); }"
    project.good_library("libbrief.so")
    extension(project.shop, "user", f'#include <dlfcn.h>\n#define NAME "./libbrief.so"\n{start}')
    (line,) = run(project, "import user").stderr.splitlines()
    assert ": loads" in line and "did without" not in line


def test_a_failed_look_up_is_not_a_failed_load(project):
    project.good_library("libgood.so")
    os.symlink("libgood.so", "libalias.so")
    source = "import ctypes\nctypes.CDLL('./libgood.so')\nalias = ctypes.CDLL('./libalias.so')\n"
    source += "hasattr(alias, 'absent'), hasattr(ctypes.CDLL(None), 'absent')"
    (line,) = run(project, source).stderr.splitlines()
    assert ": loads" in line and "did without" not in line


def test_a_full_trace_gives_no_verdict(project, cli, monkeypatch):
    monkeypatch.setattr(running, "MAX_TRACE", 1 << 20)
    project.bad("bad")
    project.write(
        "main.py",
        f"import ctypes\n[ctypes.CDLL(NAME) for _ in range(30000)]\n{SWALLOWS}".replace(
            "NAME", "'libm.so.6'"
        ),
    )
    status, _, err = cli("run", "--", project.env.python, "main.py")
    assert status == 0 and ": loads" not in err and "cut short at its limit of 1 MiB" in err


@pytest.mark.parametrize(
    "statement",
    [
        "subprocess.run(CHILD, env={})",
        "subprocess.run(['env', '-i', *CHILD])",
        "subprocess.run(CHILD, env=dict(os.environ, LD_PRELOAD='libm.so.6'))",
        "os.waitpid(os.posix_spawn(CHILD[0], CHILD, {}), 0)",
        "os.environ.clear(); os.system(shlex.join(CHILD))",
        "os.execve(CHILD[0], CHILD, {})",
        "os.execve(os.open(CHILD[0], 0), CHILD, {})",
        "ctypes.CDLL(None).execle(*map(os.fsencode, [CHILD[0], *CHILD]), None, bytes(8))",
    ],
)
def test_a_child_with_other_variables_gives_no_verdict(project, statement):
    source = "import ctypes, os, shlex, subprocess, sys\nCHILD = [sys.executable, '-c', 'pass']\n"
    done, result = result_of(project, source + statement)
    assert (done.returncode, done.stderr, result["verdict"]) == (0, "", "unknown")
    assert "with other variables" in result["not_followed"][0]


def test_a_static_child_and_a_pool_of_workers_leave_the_trace_complete(project):
    source = """import ctypes.util, multiprocessing
if __name__ == "__main__":
    ctypes.util.find_library("m")
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(abs, range(4))"""
    assert result_of(project, source)[1]["verdict"] == "loads"


def test_a_daemon_goes_on_undisturbed_and_leaves_nothing(project, monkeypatch):
    (scratch := project.shop.root / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    os.mkfifo("go"), os.mkfifo("said")
    project.shop.write("job.sh", "(read line <go; /bin/echo later >said 2>&1) >/dev/null 2>&1 &")
    done = subprocess.run([*RUN, "--", "sh", "job.sh"], capture_output=True, text=True)
    assert done.returncode == 0 and "still running" in done.stderr
    (project.shop.root / "go").write_text("\n")
    assert (project.shop.root / "said").read_text() == "later\n"
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("source", "status", "verdict", "found"),
    [
        ("import bad", 1, "fails", [("error", "unresolved-symbol")]),
        (SWALLOWS, 0, "unknown", [("note", "unresolved-symbol")]),
        ("import os\nif os.getpid() > 0:\n    raise SystemExit\nimport bad", 0, "unknown", None),
        ("raise SystemExit(7)", 7, "unknown", []),
    ],
)
def test_without_a_compiler_the_source_is_read(project, source, status, verdict, found):
    project.bad("bad")
    variables = {"PATH": "/nowhere", "XDG_CACHE_HOME": str(project.shop.root / "cache")}
    done, result = result_of(project, source, env=variables)
    assert (done.returncode, result["verdict"]) == (status, verdict)
    assert causes(result) == found or (found is None and "error" not in dict(causes(result)))
    assert "no C compiler" in result["not_followed"][0]


def test_an_earlier_report_stays_if_the_program_cannot_start(shop, cli):
    shop.write("report.txt", "earlier")
    assert cli("run", "--output", "report.txt", "--", "no-such-program")[0] == 2
    assert cli("run", "--output", "new.txt", "--", "no-such-program")[0] == 2
    assert (shop.root / "report.txt").read_text() == "earlier" and not os.path.exists("new.txt")


def test_the_programs_arguments_are_not_reported(project):
    project.write("main.py", "pass")
    command = [*RUN, "--", "env", "KEY=hunter2", project.env.python, "main.py", "--key=hunter2"]
    assert "hunter2" not in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_program_in_the_c_locale_stays_there():
    command = [*RUN, "--", "sh", "-c", 'echo "${LC_CTYPE-unset}"']
    variables = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME")}
    assert subprocess.run(command, env=variables, capture_output=True).stdout == b"unset\n"


def test_a_child_for_musl_still_runs(shop):
    require("musl-gcc")
    shop.write("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }')
    subprocess.run(["musl-gcc", "hello.c", "-o", "hello"], check=True)
    command = [*RUN, "--", sys.executable, "-c", "import os; os.system('./hello')"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "hello\n" and "hello" in done.stderr and ": loads" not in done.stderr


def test_the_program_ends_with_a_symcheck_that_is_killed(project, monkeypatch):
    (scratch := project.shop.root / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    source = "import os, time\ntime.sleep(0.5)\nos.kill(os.getppid(), 9)\ntime.sleep(600)"
    assert run(project, source, timeout=300).returncode == -9  # which waits for its output to end
    wait_for(lambda: not list(scratch.iterdir()))
