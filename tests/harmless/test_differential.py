"""Programs and builds end the same with symcheck as without it.

Each runs twice in one folder, from the same files. The trees, contents, modes, outputs and statuses
are compared, and so are the times of the files that the plain run did not write.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.causes.support import calling
from tests.toolchain import require

PYTHON = f"{sys.executable} -B"
WAITS = "import time\nopen('ready', 'w').close()\ntime.sleep(60)"
PROGRAMS = {
    "database after closerange": """import os, sqlite3
os.closerange(3, 256)
base = sqlite3.connect("jobs.db"); base.execute("create table jobs(id)"); base.commit()
import _decimal""",
    "every descriptor reused": """import os
out = os.open("out", os.O_WRONLY | os.O_CREAT, 0o640)
[os.dup2(out, number) for number in range(3, 200) if number != out]
import _decimal, _json""",
    "no descriptor left": """import ctypes, os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
print(ctypes.CDLL("libc.so.6").abs(-1))""",
    "descriptor numbers": "import os\nprint(os.listdir('/proc/self/fd'), os.open('.', 0))",
    "closed streams": "import os\nos.closerange(0, 3)\nf = open('out', 'w')\nimport _decimal",
    "double fork": """import os, sys, time
if os.fork(): sys.exit()
os.setsid()
if os.fork(): os._exit(0)
os.closerange(0, 256); time.sleep(2)
log = open("log", "w"); import _decimal; log.close()
os.system("/bin/echo late >>log 2>&1")""",
    "file size limit": """import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL); resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
import _decimal; print("alive")""",
    "threads": """import ctypes, threading
def work(n):
    for i in range(200):
        ctypes.CDLL("libm.so.6"); open(f"out{n}", "a").write("x")
[threading.Thread(target=work, args=[n]).start() for n in range(4)]""",
    "pool": """import multiprocessing
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(2) as pool: print(pool.map(abs, [-1, -2]))""",
    "loader's words": """import ctypes
for name in "./vendor/plugin.so", "libabsent.so":
    try: ctypes.CDLL(name)
    except OSError as error: print(error)
print(hasattr(ctypes.CDLL("libm.so.6"), "absent"))""",
    "failed load": "import ctypes\nopen('out', 'w').write('x')\nctypes.CDLL('./vendor/plugin.so')",
    "cleared variables": "import subprocess\nsubprocess.run(['/usr/bin/env'], env={'A': '1'})",
    "another user": """import os, subprocess
user = 65534 if os.geteuid() == 0 else None
subprocess.run(["/bin/echo", "hi"], user=user, stderr=subprocess.STDOUT, cwd="/")""",
    "standard input": "import sys\nopen('copy', 'wb').write(sys.stdin.buffer.read())",
    "umask and status": "import os\nos.umask(0o77)\nopen('secret', 'w').close()\nos._exit(42)",
    "crash": """import ctypes, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); open("out", "w").close(); ctypes.string_at(0)""",
    "SIGTERM handled": f"""import signal, sys
signal.signal(signal.SIGTERM, lambda *_: (open("saved", "w").close(), sys.exit(5)))\n{WAITS}""",
    "SIGTERM counted": """import signal, time
signal.signal(signal.SIGTERM, lambda *_: print("once", flush=True))
open("ready", "w").close(); time.sleep(2)""",
    "SIGINT": WAITS,
    "SIGHUP": WAITS,
}
SCRIPTS = {
    "exec 3": f"exec 3>out.csv; echo id >&3; {PYTHON} -c 'import _decimal'; echo end >&3",
    "pipes": f"yes | head -n 3 | {PYTHON} -c 'print(input())' >out; echo ${{PIPESTATUS[0]}}",
    "logged": f"exec > >(sleep 0.5; cat >log) 2>&1; {PYTHON} -c 'import _json; print(1)'",
}

LINK = "gcc -w -shared -fPIC"
MAKEFILE = f"""all: a.so b.so ok.so
%.so: %.o
\t{LINK} $< -o $@
%.o: %.c
\tgcc -w -fPIC -c $< -o $@
.PRECIOUS: %.o
"""
BUILDS = {
    "one call": f"{LINK} ok.c -o ok.so",
    "does not load": f"{LINK} bad.c -o bad.so",
    "typo in a strict link": f"{LINK} -Wl,--no-undefined typo.c -o last.so",
    "strict link": f"{LINK} -Wl,--no-undefined bad.c -o last.so",
    "fails and goes on": f"gcc -c typo.c; {LINK} ok.c -o ok.so; exit 3",
    "make": "make",
    "make -j": "make -j4",
    "make -k": "make -k typo.so ok.so",
    "up to date": "make -o last.o last.so",
    "ninja": "ninja -j3; rm .ninja_log",
    "prebuilt": f"{LINK} ok.c -o ok.so; cp -p vendor/*.so kept; stat -c %Y kept last.so >times",
    "cp -u": f"{LINK} ok.c -o ok.so; cp -u vendor/plugin.so older",
    "feature test": f"if gcc -c feature.c; then echo yes; fi >has; {LINK} ok.c -o ok.so",
    "piped log": f"exec > >(sleep 1; cat >log) 2>&1; {LINK} ok.c -o ok.so && echo built",
    "late compile": f"{LINK} a.c -o a.so; (sleep 4; {LINK} ok.c -o ok.so) >log 2>&1 &",
    "descriptors": f"exec 3>list 4<ok.c; {LINK} -x c /dev/fd/4 -o ok.so; echo done >&3",
    "standard input": f"umask 27; {LINK} -x c - -o ok.so; {LINK} -MD a.c -o a.so",
    "SIGTERM": f"trap 'echo term >ended; exit' TERM; {LINK} ok.c -o ok.so; touch ready; sleep 60",
    "SIGINT slow": "trap 'sleep 6; touch saved; exit' INT; touch ready; sleep 60",
    "SIGHUP": "nohup sh -c 'touch ready; sleep 6; touch late' >/dev/null 2>&1 & sleep 60",
    "SIGQUIT": "ulimit -c 0; trap 'touch quit; exit' QUIT; touch ready; sleep 60",
    "SIGKILL": "touch ready; sleep 60; touch late",
    "SIGINT": f"trap 'echo int >ended; exit' INT; {LINK} ok.c -o ok.so; touch ready; sleep 60",
}
BROKEN = ("does not load", "up to date")  # they succeed, and leave a file that does not load
# `--fix` has nothing to correct in these.
HEALTHY = ["make -j", "prebuilt", "feature test", "piped log"]


@pytest.fixture
def start(shop):
    """The files from which each run starts."""
    for name in ("a", "b", "ok", "last"):
        shop.write(f"start/{name}.c", f"int {name}(void) {{ return 1; }}")
    shop.write("start/bad.c", calling("absent"))
    shop.write("start/typo.c", "int typo(")
    shop.write("start/feature.c", "#include <Python.h>")
    shop.write("start/older", "the last release")
    shop.write("start/Makefile", MAKEFILE)
    rules = "".join(f"build {name}.so: link {name}.c\n" for name in ("a", "b"))
    shop.write("start/build.ninja", f"rule link\n  command = {LINK} $in -o $out\n{rules}")
    for name in ("last.so", "vendor/plugin.so"):
        shop.library(f"start/{name}", calling("absent"))
    for path in Path("start").rglob("*"):
        os.utime(path, (1.6e9, 1.7e9 if path.suffix == ".so" else 1.6e9))
    return shop.root / "start"


def outcome(start, command, name):
    """Return the status, the output, and each file's mode, bytes and time if that is unchanged."""
    work = start.parent / "work"
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(start, work)
    number = getattr(signal, name.split()[0], None) if name.startswith("SIG") else None
    child = subprocess.Popen(
        command,
        cwd=work,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: (
            number in (None, signal.SIGKILL) or signal.signal(number, signal.SIG_DFL)
        ),
    )
    if number:
        wait_for(lambda: (work / "ready").exists() and is_asleep(work))
        os.killpg(child.pid, number)
    output = child.communicate(b"int typed;\n", timeout=300)[0]
    wait_for(lambda: not processes_in(work))
    files = {
        str(path.relative_to(work)): (
            path.stat().st_mode,
            path.is_file() and path.read_bytes(),
            path.is_file() and path.stat().st_mtime < 1.71e9 and path.stat().st_mtime,
        )
        for path in work.rglob("*")
    }
    status = child.returncode
    return 128 - status if status < 0 else status, output, files


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(folder):
                found.append((process / "stat").read_text())
        except OSError:
            continue
    return found


def is_asleep(folder):
    """A signal that comes between a shell's fork and its exec would be lost."""
    processes = processes_in(folder)
    has_shell = any("(bash)" in one for one in processes)
    return not has_shell or any("(sleep) S" in one for one in processes)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def under(*words):
    return [sys.executable, "-m", "symcheck", *words, "--"]


@pytest.mark.parametrize("name", [*PROGRAMS, *SCRIPTS])
def test_a_program(start, name):
    (start / "main").write_text(PROGRAMS.get(name) or SCRIPTS[name])
    os.utime(start / "main", (1.6e9, 1.6e9))
    command = [*(PYTHON.split() if name in PROGRAMS else ["bash"]), "main"]
    assert outcome(start, [*under("run"), *command], name) == outcome(start, command, name)


@pytest.mark.parametrize(
    ("name", "options"), [*((name, []) for name in BUILDS), *((n, ["--fix"]) for n in HEALTHY)]
)
def test_a_build(start, name, options):
    require("make", "ninja")
    command = ["bash", "-c", BUILDS[name]]
    plain_status, _, plain_files = outcome(start, command, name)
    status, report, files = outcome(start, [*under("build", *options), *command], name)
    assert files == plain_files
    if name.startswith("SIG"):
        assert status == 128 + getattr(signal, name.split()[0])
    else:  # symcheck's own status is 1 for any failure, that of a load too
        assert status == int(bool(plain_status) or name in BROKEN), report
