"""Without -v a healthy run fits one screen, and a faulty one tells each fault once."""

import pytest

from tests.cli.running import run
from tests.wheels.building import pack

NEEDS_ABSENT = ("-L.", "-Wl,--no-as-needed", "-labsent")


@pytest.fixture
def env(shop):
    """Forty healthy distributions, of which ten have an optional plugin that cannot load."""
    env = shop.environment()
    shop.library("libabsent.so")
    module = shop.library("one.so", "void PyInit__m() {}").read_bytes()
    plugin = shop.library("two.so", "", *NEEDS_ABSENT).read_bytes()
    shop.run("rm", "libabsent.so", "one.so", "two.so")
    for number in range(40):
        files = [shop.write(env.site / f"p{number}/_m.so", module)]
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
        "-v lists the 40 wheels without a fault",
        "40 wheels (loads: 40); no faults",
    ]
