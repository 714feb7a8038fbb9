"""The cache gives the same answer as a check, or none."""

import builtins
import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path

import pytest

import symcheck
from symcheck.checks import dispatch
from symcheck.cli import main
from symcheck.host import cache, cache_files, journal
from tests.cli.running import run
from tests.wheels.building import pack

CALLS_F = "int frobnicate(); int PyInit_ext() { return frobnicate(); }"
TICK = 0.03  # a file that was changed more lately is not trusted


@pytest.fixture
def folder(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(home))
    return home / "symcheck/reports"


@pytest.fixture
def env(shop):
    return shop.environment()


@pytest.fixture
def ask(env, folder, capsys, monkeypatch):
    """The status and the output, and whether they came from the cache."""
    make, made = dispatch._filtered_and_planned_report, []
    monkeypatch.setattr(
        dispatch, "_filtered_and_planned_report", lambda *a: made.append(1) or make(*a)
    )

    def answer(*words):
        time.sleep(TICK)
        made.clear()
        status = main([*map(str, words), "--python", str(env.python)])
        return (status, *capsys.readouterr()), not made

    return answer


@pytest.fixture
def ext(shop):
    shop.library("lib/libdep.so", "int frobnicate() {}")
    return shop.library(
        "pkg/ext.so", CALLS_F, "-Llib", "-ldep", "-Wl,-rpath,$ORIGIN/../first:$ORIGIN/../lib"
    )


def rewrite(path, old, new):
    """At the same size and time, in the same inode."""
    before = path.stat()
    with path.open("r+b") as file:
        content = file.read().replace(old, new)
        file.seek(0)
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_ino) == (before.st_size, before.st_ino)


@pytest.mark.parametrize("form", [[], ["-v"], ["--format", "json"], ["--format", "sarif"]])
def test_the_second_answer_is_the_first(shop, ask, form):
    source = "#include <string>\nvoid greet(std::string)"
    shop.cxx_library("libgreet.so", source + " {}", "-D_GLIBCXX_USE_CXX11_ABI=0")
    shop.cxx_library(
        "ext.so",
        source + '; void f() { greet(""); }',
        "-Wl,--no-as-needed,-rpath,$ORIGIN",
        "-L.",
        "-lgreet",
    )
    shop.write("setup.py", "")
    first, _ = ask("ext.so", *form)
    assert "cxx11-abi" in first[1]
    assert ask("ext.so", *form) == (first, True)
    assert ask("ext.so", "--no-cache", *form) == (first, False)


CHANGES = {
    "the file, at the same size and time": lambda shop: rewrite(
        shop.root / "pkg/ext.so", b"libdep", b"libdip"
    ),
    "its library, likewise": lambda shop: rewrite(
        shop.root / "lib/libdep.so", b"frobnicate", b"frobnicatx"
    ),
    "its library is deleted": lambda shop: shop.run("rm", "lib/libdep.so"),
    "another comes first": lambda shop: shop.library("first/libdep.so"),
    "a folder becomes a link": lambda shop: shop.run("sh", "-c", "mv lib old; ln -s src lib"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("subject", ["pkg/ext.so", "main.py", "pkg --jobs 2"])
@pytest.mark.usefixtures("ext", "forking")
def test_a_change_is_seen(shop, ask, subject, change):
    shop.library("pkg/another.so")
    shop.write("main.py", "import pkg.ext\n")
    ask(*subject.split())
    answer, is_recalled = ask(*subject.split())
    assert (answer[0], is_recalled) == (0, True)
    CHANGES[change](shop)
    answer, _ = ask(*subject.split())
    assert answer[0] == 1
    assert answer == ask(*subject.split(), "--no-cache")[0]


def test_variables_options_and_the_folder_count(shop, ask, ext, monkeypatch):
    shop.library("wrong/libdep.so")
    assert ask(ext)[0][0] == 0
    monkeypatch.setenv("LD_LIBRARY_PATH", "wrong")
    assert ask(ext)[0][0] == 1
    assert ask(ext, "--ignore", "library-shadowed")[0][0] == 0
    monkeypatch.chdir("pkg")
    assert ask(ext)[0][0] == 0


def test_an_install_is_seen_in_an_environment(shop, env, ask):
    site = env.site.relative_to(shop.root)
    shop.library(f"{site}/a/good.so")
    assert ask("env")[0][0] == 0
    assert ask("env")[1]
    shop.library(f"{site}/a/deep/ext.so", CALLS_F)
    assert ask("env")[0][0] == 1


def test_settings_are_applied_to_a_recalled_report(shop, ask):
    shop.library("ext.so", CALLS_F)
    shop.write("pyproject.toml", "")
    assert ask("ext.so")[0][0] == 1
    shop.write("pyproject.toml", '[tool.symcheck]\nignore = [{ path = "ext.so" }]')
    assert ask("ext.so")[0][0] == 0


def test_another_symcheck_does_not_use_the_entry(shop, ask, ext, monkeypatch):
    code = shop.write("code/cause.py", "old")
    monkeypatch.setattr(cache, "_PACKAGE", str(code.parent))
    ask(ext)
    assert ask(ext)[1]
    code.write_text("new")
    assert not ask(ext)[1]


def with_parts(change):
    return lambda text: json.dumps(json.loads(text) | {"parts": change(json.loads(text)["parts"])})


DAMAGE = {
    "empty": lambda text: "",
    "cut": lambda text: text[: len(text) // 2],
    "one bit": with_parts(
        lambda parts: [parts[0], f"{parts[1][:-1]}{int(parts[1][-1], 16) ^ 1:x}"]
    ),
    "no questions": with_parts(lambda parts: parts[1:]),
    "a part that is none": with_parts(lambda parts: [None, parts[1]]),
    "a list": lambda text: "[]",
    "deep": lambda text: "[" * 100_000,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again(ask, ext, folder, damage):
    first, _ = ask(ext)
    (entry,) = folder.iterdir()
    entry.write_text(DAMAGE[damage](entry.read_text()))
    assert ask(ext) == (first, False)
    assert ask(ext) == (first, True)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_an_entry_that_is_no_file(ask, ext, folder, make):
    first, _ = ask(ext)
    (entry,) = folder.iterdir()
    entry.unlink()
    make(entry)
    assert ask(ext) == (first, False)
    assert list(folder.iterdir()) == [entry]


def test_an_entry_that_others_may_have_written_is_not_used(ask, ext, folder, monkeypatch):
    ask(ext)
    (entry,) = folder.iterdir()
    assert (folder.stat().st_mode | entry.stat().st_mode) & 0o077 == 0
    entry.chmod(0o666)
    assert not ask(ext)[1]
    assert ask(ext)[1]
    if os.geteuid() == 0:
        os.chown(entry, 12345, -1)
        assert not ask(ext)[1]


@pytest.mark.parametrize("home", ["/dev/null", "/proc/absent"])
def test_a_cache_that_cannot_be_written(ask, ext, monkeypatch, home):
    expected = ask(ext, "--no-cache")
    monkeypatch.setenv("XDG_CACHE_HOME", home)
    assert ask(ext) == ask(ext) == expected


def test_runs_at_once(shop, ext, folder):
    shop.library("pkg/bad.so", "int absent_one(); int f() { return absent_one(); }")
    command = [sys.executable, "-m", "symcheck", "pkg", "--python", sys.executable]
    children = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    said = {child.communicate()[0] for child in children}
    assert said == {run("pkg").stdout} == {run("pkg", "--no-cache").stdout}
    assert len(list(folder.iterdir())) == 1


def test_what_is_not_kept(shop, ask, ext, folder, monkeypatch):
    ask(ext, "--no-cache")
    ask(ext, "--verify")
    ask(ext, "absent.so")
    ask(pack(shop, {"a.py": ""}, tags="py3-none-any"))
    symcheck.check(ext)
    monkeypatch.setattr(time, "time_ns", lambda: ext.stat().st_ctime_ns + 1)
    ask(ext)
    assert not folder.exists()


def test_the_oldest_entries_make_room(shop, ask, folder, monkeypatch):
    a, b, c = (shop.library(f"{name}.so") for name in "abc")
    ask(a)
    monkeypatch.setattr(cache_files, "MAX_BYTES", 2.5 * next(folder.iterdir()).stat().st_size)
    for path in (b, a, c):
        ask(path)
    assert len(list(folder.iterdir())) == 2
    assert [ask(path)[1] for path in (a, c, b)] == [True, True, False]


SECRET = "made-up-7f3a9c"
TESTS_A_VALUE = """import glob, os, pathlib, sys
value = os.environ["SETTING"]
os.path.isfile(value), os.path.isdir("/" + value[1:]), os.path.realpath(value.upper())
pathlib.Path("main.py", value).exists(), glob.glob(value + "/*"), os.listdir("lost/" + value)
os.path.exists(open("note.txt").read())
sys.path.append(value)
import json
"""


def test_text_that_is_tested_as_a_path_is_not_stored(shop, ask, folder, monkeypatch):
    monkeypatch.setenv("SETTING", f"{SECRET}/{SECRET}")
    shop.write("main.py", TESTS_A_VALUE), shop.write("note.txt", SECRET)
    os.symlink("nowhere", "lost")
    first, _ = ask("main.py")
    assert ask("main.py") == (first, True)
    entries = [json.loads(entry.read_text()) for entry in folder.iterdir()]
    assert SECRET[1:] not in f"{entries}{first[1]}".lower()
    for part in (part for entry in entries for part in entry["parts"]):
        with pytest.raises(zlib.error):  # without the key, which only the same check can work out
            zlib.decompress(bytes.fromhex(part))


@pytest.mark.parametrize(
    ("path", "before", "change"),
    [
        ("flag", ":", "touch flag"),
        ("a/b/flag", "mkdir a", "mkdir a/b; touch a/b/flag"),
        ("a/flag", "touch a", "rm a; mkdir a; touch a/flag"),
        ("a/flag", "mkdir b; ln -s b/c a", "mkdir b/c; touch b/c/flag"),
        ("a/flag", "mkdir b c; touch c/flag; ln -s b a", "rm a; ln -s c a"),
        ("a/../flag", "touch flag", "mkdir a"),
    ],
)
def test_a_missing_path_that_appears_is_seen(shop, ask, path, before, change):
    shop.write("main.py", f"import os\nif os.path.exists({path!r}): import absent\n")
    shop.run("sh", "-c", before)
    first, _ = ask("main.py")
    shop.write("unrelated.txt", "")
    assert (first[0], ask("main.py")) == (0, (first, True))
    shop.run("sh", "-c", change)
    assert ask("main.py")[0][0] == 1


def test_a_shim_that_chooses_another_python(shop, folder, capsys):
    first, second = shop.environment("first"), shop.environment("second")
    shop.write(first.site / "only_here.py", ""), shop.write("main.py", "import only_here")
    shim = shop.write("python", '#!/bin/sh\nexec "$(cat chosen)" "$@"\n')
    shim.chmod(0o755)
    for env, status in ((first, 0), (second, 1)):
        shop.write("chosen", str(env.python))
        time.sleep(TICK)
        assert main(["main.py", "--python", str(shim)]) == status


def test_trimming_spares_the_users_files(shop, ask, folder, monkeypatch):
    names = ("thesis.tex", "a.json", f"{'a' * 40}.json", "sub/file")
    mine = [shop.write(f"documents/{name}", "{}") for name in names]
    folder.parent.mkdir()
    folder.symlink_to(shop.root / "documents")
    monkeypatch.setattr(cache_files, "MAX_ENTRIES", 1)
    for name in "abc":
        ask(shop.library(f"{name}.so"))
    assert all(path.exists() for path in mine)
    assert len(list(folder.iterdir())) == len(mine) + 1


def test_every_path_that_a_check_touches_is_in_its_journal(shop, env, ask, monkeypatch):
    """Whatever asks the disk by another way would be a change that the cache cannot see."""
    site = env.site.relative_to(shop.root)
    env.register("a", "1.0", [shop.library(f"{site}/a/ext.so", CALLS_F), env.site / "a/lost.so"])
    shop.write("work/f.c", "int frobnicate() {}")
    shop.run("sh", "-c", "cd work; gcc -c f.c; ar rcT libf.a f.o; touch setup.py")
    shop.library("work/ext.so", CALLS_F, "-g")
    shop.write("main.py", "import a.ext, ctypes, glob\nctypes.CDLL(glob.glob('work/*.so')[0])\n")
    own = (sys.prefix, sys.base_prefix, os.path.dirname(symcheck.__path__[0]), "/proc/", os.devnull)
    touched, journals, is_noting = set(), [], []

    def spy(module, name):
        real = getattr(module, name)

        def function(path=".", *arguments, **options):
            if journal.is_recording() and not is_noting and isinstance(path, str | Path):
                journals.append(journal._current.get())
                touched.add(os.fspath(path))
            return real(path, *arguments, **options)

        monkeypatch.setattr(module, name, function)

    def realpath(path, real=os.path.realpath):
        is_noting.append(1)  # it looks at each folder above, and its answer is noted as a whole
        try:
            return real(path)
        finally:
            is_noting.pop()

    monkeypatch.setattr(os.path, "realpath", realpath)
    for name in ("read", "write"):
        monkeypatch.setattr(cache_files.Entry, name, lambda *_: None)
    for name in ("stat", "lstat", "open", "listdir", "scandir", "readlink", "statvfs"):
        spy(os, name)
    spy(builtins, "open")
    for words in (["env"], ["work"], ["work/ext.so"], ["main.py"]):
        touched.clear()
        assert ask(*words)[0][0] == 1
        noted = {path for _, path in journals[-1].answers}
        listed = {path for name, path in journals[-1].answers if name == "listing"}
        assert len(noted) > 20
        unnoted = (path for path in touched - noted if os.path.dirname(path) not in listed)
        assert [path for path in unnoted if not path.startswith(own)] == []
