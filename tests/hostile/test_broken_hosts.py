"""symcheck is run where things are broken, and inside other people's programs."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import symcheck
from symcheck.checks.core import file
from symcheck.platforms.linux.relocation import Relocator
from tests.cli.running import run, run_json
from tests.toolchain import require
from tests.wheels.building import pack

CALLS_BAR = """
#include <string>
namespace foo { void bar(std::string); }
extern "C" void PyInit_ext() { foo::bar("x"); }
"""
LOG = "ImportError: /a/b.so: undefined symbol: _ZN10tensorflow8OpKernelD2Ev"
WITHOUT_CTYPES = "import sys; sys.modules['_ctypes'] = None\n"


def in_host(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def in_shell(line, cwd):
    script = f'symcheck() {{ "$0" -m symcheck "$@" --python "$0"; }}; {line}'
    return subprocess.run(
        ["sh", "-c", script, sys.executable], capture_output=True, text=True, cwd=cwd
    )


@pytest.mark.parametrize(
    "names",
    [
        "libz.so.1",
        "libffi.so.8 libffi.so.7 libffi.so.6",
        "libgcc_s.so.1",
        "libffi.so.8 libstdc++.so.6",
        "libcrypto.so.3",
    ],
)
def test_a_wrong_library_on_the_path_does_not_stop_the_diagnosis(shop, names):
    source = "void _ZN3foo3barEi(); void PyInit_ext() { _ZN3foo3barEi(); }"
    path = shop.library("ext.so", source)
    wheel = pack(shop, {"ext.py": ""}, tags="py3-none-any")
    for name in names.split():
        shop.library(f"wrong/{name}", "int nothing;")
    variables = os.environ | {"LD_LIBRARY_PATH": str(shop.root / "wrong")}
    if subprocess.run([sys.executable, "-c", ""], env=variables | {"LD_BIND_NOW": "1"}).returncode:
        pytest.skip("this Python is itself linked to that library")
    assert "foo::bar(int)" in run(path, env=variables).stdout
    assert "OpKernel::~OpKernel()" in run("explain", input=LOG, env=variables).stdout
    assert run(wheel, env=variables).returncode == 0
    assert "foo::bar(int)" in in_host(
        "import symcheck; print(symcheck.check('ext.so'))", env=variables
    )


def test_a_python_without_ctypes(shop):
    shop.cxx_library("ext.so", CALLS_BAR)
    checking = "import symcheck; print(symcheck.check('ext.so'))"
    assert "foo::bar(std::string)" in in_host(WITHOUT_CTYPES + checking)
    explaining = f"import symcheck; print(symcheck.explain(ImportError({LOG[13:]!r})))"
    assert "OpKernel::~OpKernel()" in in_host(WITHOUT_CTYPES + explaining)


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        ("rm env/bin/python*; ln -s /gone/python env/bin", "/gone/python"),
        ("rm env/bin/python*", "no bin/python"),
        ("rm -r env", "no such folder"),
    ],
)
def test_an_active_environment_that_has_lost_its_python(shop, damage, why):
    path, env = shop.library("ext.so"), shop.environment()
    shop.run("sh", "-c", damage)
    variables = os.environ | {"VIRTUAL_ENV": str(env.root)}
    done = run(path, python=None, env=variables)
    assert (done.returncode, done.stdout) == (2, "")
    assert "VIRTUAL_ENV" in done.stderr
    assert why in done.stderr
    assert run(path, env=variables).returncode == 0


def test_many_threads_with_few_descriptors(shop):
    one = shop.library("one.so", "int getpid(); int f() { return getpid(); }").read_bytes()
    for number in range(300):
        shop.write(f"many/m{number}.so", one)
    shop.library("many/bad.so", "int frobnicate_all(); int f() { return frobnicate_all(); }")
    code = """
import resource, symcheck
from concurrent.futures import ThreadPoolExecutor
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
with ThreadPoolExecutor(8) as pool:
    reports = list(pool.map(symcheck.check, ["many"] * 8))
assert all(report.to_dict() == reports[0].to_dict() for report in reports)
print(str(reports[0]))
"""
    assert "301 files: 300 load, 1 will not load; 1 error" in in_host(code)


def test_a_host_with_over_1024_descriptors_open(shop):
    for name in "abcd":
        shop.library(f"few/{name}.so")
    code = """
import os, resource, sys, symcheck
hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
if 0 < hard < 1400:
    sys.exit(print("too low"))
resource.setrlimit(resource.RLIMIT_NOFILE, (1400, hard))
held = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
print(symcheck.check("few", sys.argv[1], jobs=2, verify=True))
"""
    said = in_host(code, shop.environment().python)
    if said == "too low\n":
        pytest.skip("the hard limit on descriptors is too low")
    assert "4 files: 4 load" in said


@pytest.mark.parametrize("victim", ["pkg/a.so", "pkg/libdep.so"])
@pytest.mark.parametrize("change", ["cut", "deleted", "replaced"])
def test_a_file_that_changes_during_the_check(shop, cli, monkeypatch, victim, change):
    shop.library("pkg/libdep.so", "int getpid(); int f() { return getpid(); }")
    shop.library(
        "pkg/a.so", "int f(); int g() { return f(); }", "-Lpkg", "-ldep", "-Wl,-rpath,$ORIGIN"
    )
    other, path = shop.library("pkg/other.so"), shop.root / victim
    relocate = Relocator.run

    def relocate_after_the_change(relocator, order, *rest):
        order = list(order)
        if any(loaded.path.endswith("/a.so") for loaded in order):
            os.truncate(path, 100)
            if change != "cut":
                path.unlink()
            if change == "replaced":
                path.write_bytes(other.read_bytes())
        return relocate(relocator, order, *rest)

    monkeypatch.setattr(Relocator, "run", relocate_after_the_change)
    answer = cli(shop.root / "pkg/a.so", other)
    assert answer.status == 2
    assert f"a.so: cannot be checked: `{path.name}` was changed while" in answer.err
    assert "other.so: loads" in answer.out


def test_nothing_that_is_checked_is_mapped_or_left_open(shop, monkeypatch):
    """A map is what turns a file that is cut short into SIGBUS."""
    path = shop.cxx_library("ext.so", CALLS_BAR)
    maps = []
    describe = file.described

    def described(*arguments):
        maps.append(Path("/proc/self/maps").read_text())
        return describe(*arguments)

    monkeypatch.setattr("symcheck.checks.core.file.described", described)
    assert not symcheck.check(path)
    assert str(path) not in maps[0]
    assert path not in [link.resolve() for link in Path("/proc/self/fd").iterdir()]


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_no_child_outlives_an_interrupted_verification(shop, jobs, ending):
    source = """
#include <stdio.h>
#include <unistd.h>
__attribute__((constructor)) void hang() {
    fork();
    FILE *file = fopen(PIDS, "a");
    fprintf(file, "%d\\n", getpid());
    fclose(file);
    sleep(100);
}"""
    pids = shop.write("pids", "")
    for name in "ab":
        shop.library(f"slow/{name}.so", source, f'-DPIDS="{pids}"')
    command = [
        sys.executable,
        "-m",
        "symcheck",
        "slow",
        "--verify",
        "--jobs",
        jobs,
        "--python",
        sys.executable,
    ]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)
    ) as child:
        wait_until(lambda: len(pids.read_text().split()) >= 2)
        child.send_signal(ending)
    assert child.returncode in (128 + ending, -ending)
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_nor_one_that_was_just_being_started(ending):
    code = f"""
import signal, subprocess, sys
from symcheck.host.children import run_confined
class Interrupted(subprocess.Popen):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        print(self.pid, flush=True)
        signal.raise_signal({ending})
signal.signal(signal.SIGINT, signal.default_int_handler)
subprocess.Popen = Interrupted
command = [sys.executable, "-c", "import time; time.sleep(20)"]
run_confined(command, {{}}, "/", subprocess.DEVNULL, 30)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode in (128 + ending, -ending)
    assert not is_running(int(done.stdout))


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    end = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.mark.parametrize(
    "words", ["$OLDPWD/ext.so", "ext.so", "env", "show $OLDPWD/ext.so", "which f", "flags"]
)
def test_a_deleted_working_directory(shop, words):
    shop.library("ext.so")
    line = f'"$0" -m symcheck {words}' if "show" in words else f"symcheck {words}"
    done = in_shell(f"mkdir gone; cd gone; rmdir ../gone; {line}", shop.root)
    assert done.returncode == 2
    assert done.stderr.endswith("working directory has been deleted; `cd` to one that exists\n")


def test_the_library_in_a_deleted_working_directory(shop, monkeypatch):
    path = shop.library("ext.so")
    monkeypatch.chdir(shop.write("gone/file", "").parent)
    shop.run("rm", "-r", "gone")
    with pytest.raises(symcheck.InputError, match="working directory has been deleted"):
        symcheck.check(path)


@pytest.mark.parametrize("form", ["text", "json"])
@pytest.mark.parametrize(
    ("output", "why"), [(">&-", "it is closed"), (">/dev/full", "no space left on device")]
)
def test_a_standard_output_that_takes_nothing(shop, form, output, why):
    shop.library("ext.so")
    done = in_shell(f"symcheck ext.so --format {form} {output}", shop.root)
    assert done.returncode == 2
    assert done.stderr == f"symcheck: error: cannot write to standard output: {why}\n"


def test_a_closed_stream_that_is_not_needed(shop):
    shop.library("ext.so")
    assert in_shell("symcheck ext.so -q >&- <&-", shop.root).returncode == 0
    assert in_shell("symcheck ext.so 2>&-", shop.root).stdout.startswith("ext.so: loads")
    done = in_shell("symcheck absent.so 2>&-", shop.root)
    assert (done.returncode, done.stdout) == (2, "")


def test_the_host_is_left_as_it_was(shop):
    for name in "abcd":
        shop.cxx_library(f"few/{name}.so", CALLS_BAR)
    native = shop.library(
        "libnative.so",
        "#include <pthread.h>\nint pause();"
        "void start() { pthread_t t; pthread_create(&t, 0, (void *)pause, 0); }",
        "-pthread",
    )
    code = """
import ctypes.util, gc, json, os, signal, sys
def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    streams = sys.stdin, sys.stdout, sys.stderr
    places = dict(os.environ), os.getcwd(), sys.path[:]
    return ctypes.util.find_library, places, handlers, streams, gc.get_threshold()
ctypes.CDLL(sys.argv[1]).start()
forks = []
os.register_at_fork(before=lambda: forks.append(1))
before = state()
import symcheck
report = symcheck.check("few", jobs=2, verify=True)
assert state() == before
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print(json.dumps([len(forks), "foo::bar" in str(report)]))
"""
    cache = shop.root / "cache"
    said = in_host(code, native, env=os.environ | {"XDG_CACHE_HOME": str(cache)})
    assert json.loads(said) == [0, True]
    assert not cache.exists()


@pytest.mark.parametrize("damage", ["rm", "ln -sf /gone"])
@pytest.mark.parametrize(
    ("name", "severity", "status"),
    [("_m.so", "error", 1), ("_m.abi3.so", "error", 1), ("libextra.so.1", "warning", 0)],
)
def test_a_listed_file_that_is_lost(shop, damage, name, severity, status):
    env = shop.environment()
    files = [
        shop.library(f"{env.site.relative_to(shop.root)}/mesh/{one}")
        for one in (name, "libother.so")
    ]
    (env.site / "mesh/__init__.py").touch()
    env.register("mesh", "1.0", files)
    for path in files:
        shop.run(*damage.split(), path)
    report = run_json("env", python=env.python)
    (finding,) = (finding for result in report["results"] for finding in result["findings"])
    assert [result["verdict"] for result in report["results"]] == ["fails", "fails"]
    assert finding["severity"] == severity
    assert ("link" in str(finding["evidence"]) + finding["message"]) == (damage != "rm")
    assert finding["fix"]["commands"][0].endswith("--force-reinstall --no-deps mesh==1.0")
    assert run("env", python=env.python).returncode == status


def test_listed_files_whose_absence_is_no_fault(shop):
    env = shop.environment()
    env.register(
        "fat",
        "1.0",
        [
            env.site / "fat/_m.cpython-27mu-x86_64-linux-gnu.so",
            env.site / "fat/m.dll",
            env.site / "fat/libm.so.txt",
        ],
    )
    env.register("moved", "1.0", [env.site / "moved/_m.so"], installer="conda")
    env.register("upgraded", "1.0", [env.site / "upgraded.libs/libold.so.1"])
    env.register("upgraded", "2.0")
    link = env.site / "libbase.so"
    listed = {"files": [str(link.relative_to(env.root))]}
    shop.write("env/conda-meta/base-1-0.json", json.dumps(listed))
    link.symlink_to("libbase.so.2")
    assert symcheck.check_environment(env.python).results == ()
    shop.run("ln", "-sf", "/gone/pkgs/libbase.so", link)
    assert [f.cause for f in symcheck.check_environment(env.python).findings] == [
        "library-not-found"
    ]


def test_a_module_of_condas_that_is_lost(shop):
    env = shop.environment()
    path = env.site / "mesh/_m.so"
    env.register("mesh", "1.0", [path], installer="conda")
    listed = {"files": [str(path.relative_to(env.root))]}
    shop.write("env/conda-meta/mesh-1.0-0.json", json.dumps(listed))
    (finding,) = symcheck.check_environment(env.python).findings
    assert (finding.cause, finding.severity) == ("module-not-found", "error")
    assert "--force-reinstall mesh=1.0" in finding.fix.commands[0]


def test_lost_files_wherever_they_are_listed(shop):
    env = shop.environment()
    env.register("beside", "1.0", [env.root / "lib/libbeside.so.2"])
    shop.write(env.site / "mesh/__init__.py", "")
    env.register("mesh", "1.0", [env.site / "mesh/_m.so"])
    listed = {"files": [str(env.site.relative_to(env.root) / "bare/_b.so")]}
    shop.write("env/conda-meta/bare-1.0-0.json", json.dumps(listed))
    lost = symcheck.check_environment(env.python).results
    assert sorted(result.distribution for result in lost) == ["bare 1.0", "beside 1.0", "mesh 1.0"]
    for source in ("", "from . import _m"):
        shop.write(env.site / "mesh/__init__.py", source)
        assert [f.cause for f in symcheck.check("mesh", env.python).findings] == [
            "module-not-found"
        ]


def test_a_closed_folder_has_not_lost_its_files(shop):
    env = shop.environment()
    path = shop.library(f"{env.site.relative_to(shop.root)}/mesh/_m.so")
    env.register("mesh", "1.0", [path])
    command = [sys.executable, "-m", "symcheck", "env", "--python", env.python]
    if os.geteuid() == 0:
        require("setpriv")
        command[:0] = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    path.parent.chmod(0)
    done = subprocess.run(command, capture_output=True, text=True)
    path.parent.chmod(0o700)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith("_m.so: permission denied\n")


def test_a_file_that_is_cut_during_the_search_for_a_cause(shop, monkeypatch):
    path = shop.cxx_library("ext.so", CALLS_BAR)
    diagnose = file.diagnose
    monkeypatch.setattr(file, "diagnose", lambda *all_: os.truncate(path, 99) or diagnose(*all_))
    with pytest.raises(symcheck.InputError, match="was changed while it was being read"):
        symcheck.check(path)


def test_a_target_that_is_fully_named_needs_no_active_python(shop):
    wheel = pack(shop, {"a.py": ""}, tags="py3-none-any")
    words = ("--platform", "manylinux_2_28_x86_64", "--python-version", "3.12")
    done = run(wheel, *words, python=None, env=os.environ | {"VIRTUAL_ENV": "/gone"})
    assert done.returncode == 0
