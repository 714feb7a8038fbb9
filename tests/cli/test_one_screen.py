"""Without -v a healthy run fits one screen, and a faulty one tells each fault once."""

import pytest

from symcheck import Finding, Fix, Report, Result
from symcheck.report.types import EnvironmentSummary
from tests.cli.running import run
from tests.wheels.building import module, pack

NEEDS_ABSENT = ("-L.", "-Wl,--no-as-needed", "-labsent")


@pytest.fixture
def env(shop):
    """Forty healthy distributions, of which ten have an optional plugin that cannot load."""
    env = shop.environment()
    shop.library("libabsent.so")
    healthy = shop.library("one.so", "void PyInit__m() {}").read_bytes()
    plugin = shop.library("two.so", "", *NEEDS_ABSENT).read_bytes()
    shop.run("rm", "libabsent.so", "one.so", "two.so")
    for number in range(40):
        files = [shop.write(env.site / f"p{number}/_m.so", healthy)]
        if number < 10:
            files.append(
                shop.write(
                    env.site / f"p{number}/libplugin.so",
                    plugin.replace(b"absent", b"absen%d" % number),
                )
            )
        shop.write(env.site / f"p{number}/__init__.py", "")
        env.register(f"p{number}", "1.0", files)
    return env


def test_a_healthy_environment_is_counted(env):
    done = run("env", python=env.python)
    first, *_, last = lines = done.stdout.splitlines()
    assert (done.returncode, len(lines)) == (0, 4)
    assert first.startswith("note[library-not-found] on 10 files")
    assert last == "50 files: 40 load, 10 will not load; 10 notes"
    assert run("env", "-v", python=env.python).stdout.count("note[library-not-found]:") == 10


def test_faults_come_once_with_the_worst_first_and_the_plan_last(shop, env):
    site = env.site.relative_to(shop.root)
    stacks = [
        shop.library(f"{site}/a/_{n}.so", f"void PyInit__{n}() {{}}", "-Wl,-z,execstack")
        for n in "xy"
    ]
    env.register("a", "1.0", stacks)
    env.register("zebra", "2.0", [env.site / "zebra/_z.so"])
    text = run("env", python=env.python).stdout
    told, plan = text.split("The plan:\n")
    assert told.index("[module-not-found]") < told.index("[executable-stack]")
    assert told.count("[executable-stack]") == told.count(str(env.root)) == 1
    assert "site-packages/zebra/_z.so: will not load" in told
    assert "p20" not in text
    assert "help:" not in told
    assert plan.splitlines()[2].endswith("--force-reinstall --no-deps zebra==2.0")
    assert all(str(path) in plan for path in stacks)


def test_a_script_with_many_notes(shop, env):
    loads = (f"ctypes.CDLL('{env.site}/p{number}/libplugin.so')" for number in range(10))
    shop.write(
        "main.py",
        "import ctypes\n" + "".join(f"try: {load}\nexcept OSError: pass\n" for load in loads),
    )
    done = run("main.py", python=env.python)
    assert done.returncode == 0
    assert done.stdout.startswith("main.py: loads")
    assert (
        len(done.stdout.splitlines())
        <= 30
        < len(run("main.py", "-v", python=env.python).stdout.splitlines())
    )


def test_many_scripts_still_say_what_was_not_followed(shop):
    source = "import ctypes, sys\nctypes.CDLL(sys.argv[1])\n"
    done = run(*(shop.write(f"s{number}.py", source) for number in range(40)))
    assert len(done.stdout.splitlines()) <= 30
    assert "not followed" in done.stdout


def test_a_release_of_many_wheels(shop):
    for number in range(40):
        pack(shop, {f"p{number}.py": ""}, name=f"p{number}", tags="py3-none-any")
    assert run("dist").stdout.splitlines() == [
        "-v lists 40 more wheels, and gives any notes",
        "40 wheels (loads: 40); no faults",
    ]


def test_the_plan_keeps_fixes_apart_that_only_share_a_command():
    def result(name, flag, other):
        fix = Fix(
            "rebuild", (flag,), commands=("rm -r build",), alternatives=(Fix(other), Fix("go"))
        )
        return Result(
            f"p/{name}.so",
            "fails",
            findings=(Finding("cxx11-abi", "error", "likely", name, fix=fix),),
            distribution="p 1",
        )

    results = result("a", "-DA", "this"), result("b", "-DB", "that"), result("c", "-DB", "other")
    assert str(Report(EnvironmentSummary(), results)).partition("The plan:\n")[2].splitlines() == [
        *(
            "1. for `p/a.so`  (cxx11-abi)",
            "  help: rebuild",
            "    -DA",
            "    rm -r build",
            "  or: this",
            "  or: go",
        ),
        *(
            "2. for `p/b.so` and `p/c.so`  (cxx11-abi)",
            "  help: rebuild",
            "    -DB",
            "    rm -r build",
            "  or: go",
        ),
    ]


def test_files_that_share_faults_are_all_named(shop):
    env = shop.environment()
    shop.library("libabsent.so")
    for name in "ab":
        path = env.site / f"{name}/_m.so"
        shop.library(str(path.relative_to(shop.root)), "void PyInit__m() {}", *NEEDS_ABSENT)
        env.register(name, "1.0", [path])
    shop.run("rm", "libabsent.so")
    text = run("env", python=env.python).stdout
    assert text.count("error[") == 1
    assert "\nb 1.0  1 file: 1 will not load" in text
    assert "1. for `a/_m.so` and `b/_m.so`" in text
    ignoring = run("env", "--ignore", "library-not-found", python=env.python).stdout
    assert ignoring.startswith("ignored or suppressed: `a/_m.so`")


def test_a_wheel_of_many_files_keeps_its_own_verdict(shop):
    plain = shop.library("one.so")
    members = {f"demo/lib{number}.so": plain for number in range(15)}
    members["demo/bad.so"] = module(shop, "bad.so", uses=["frobnicate_all"])
    wheel = pack(shop, members)
    text = run(wheel).stdout
    assert f"{wheel}: will not load" in text
    assert "excused" not in text
