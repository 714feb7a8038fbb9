"""`--fetch`, with the real pip and uv on a local index. Each proven fix is pasted."""

import json
import os
import re
import socket
import subprocess
import sys
import tarfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import symcheck
from symcheck.checks.proving.search import bisect_outward
from symcheck.host import downloads
from tests.remedies.installers import Store
from tests.wheels.building import SUFFIX

NEW, OLD = "def new(): pass", "def old(): pass"


@pytest.fixture
def store(shop, request):
    made = Store(shop, getattr(request, "param", "uv"))
    made.variables["XDG_CACHE_HOME"] = str(shop.root / "cache")
    shop.write(made.env.site / "bystander.py", "")
    shop.write("main.py", "import front")
    return made


with_both = pytest.mark.parametrize("store", ["pip", "uv"], indirect=True)
only_pip = pytest.mark.parametrize("store", ["pip"], indirect=True)


def run(store, *options):
    command = [sys.executable, "-m", "symcheck", "main.py", "--python", store.env.python, *options]
    options = {"env": store.variables, "cwd": store.shop.root}
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 1, done.stderr
    return done


def fetched(store, *options):
    """The first finding, the wheels that were downloaded, and the standard error."""
    done = run(store, "--fetch", "--format=json", *options)
    lines = done.stderr.splitlines()
    wheels = [line.partition("fetching ")[2] for line in lines if "fetching " in line]
    return json.loads(done.stdout)["results"][0]["findings"][0], wheels, done.stderr


def proven(store):
    finding, _, errors = fetched(store)
    assert finding["confidence"] == "proven" and finding["fix"].get("proven"), (finding, errors)
    return symcheck.Fix(**finding["fix"] | {"alternatives": ()})


def pair(store, cores, installed, requirement="core", **options):
    for version, source in cores.items():
        store.publish("core", version, {"core.py": source})
    store.publish(
        "front", "1", {"front.py": "from core import new"}, requires=[requirement], **options
    )
    store.pip(f"core=={installed}", "front==1")


def test_the_nearest_release_that_works_is_found_by_bisection(store):
    pair(store, {f"1.{n}": NEW if 11 <= n < 25 else OLD for n in range(30)}, "1.0")
    finding, wheels, _ = fetched(store)
    assert finding["fix"]["commands"][0].endswith(" --no-deps core==1.11")
    assert len(wheels) <= 8
    assert fetched(store)[1] == []
    assert store.paste(proven(store)) == {"front"}


def test_a_dependency_that_is_too_new(store):
    pair(store, {"1": OLD, "2": NEW, "3": NEW, "4": OLD, "5": OLD}, "4")
    assert (fix := proven(store)).commands[0].endswith(" core==3")
    assert store.paste(fix) == {"front"}


@with_both
def test_what_a_release_requires_is_installed_with_it(store):
    store.publish("extra", "7", {"extra.py": ""})
    store.publish("core", "2", {"core.py": f"import extra\n{NEW}"}, requires=["extra>=7"])
    pair(store, {"1": OLD}, "1", "core>=2")
    assert (fix := proven(store)).commands[0].endswith(" core==2 extra==7")
    assert store.paste(fix) == {"front", "extra"}


@pytest.mark.parametrize(
    ("module", "requirement"),
    [
        ("user.py", "core"),
        ("user.py", "core<2"),
        ("user.py", "core; extra == 'more'"),
        ("space/user/inner.py", "core"),
    ],
)
def test_a_release_that_would_break_another_package_is_passed_over(store, module, requirement):
    store.publish("user", "1", {module: "from core import old"}, requires=[requirement])
    pair(store, {"0.5": f"{OLD}\n{NEW}", "1": OLD, "2": NEW}, "1")
    store.pip("user")
    assert (fix := proven(store)).commands[0].endswith(" core==0.5")
    assert store.paste(fix) == {"front"}


def test_a_package_that_lags_behind_gets_the_last_patch_of_the_nearest_series(store):
    for version in ("2.0.0", "2.0.1", "2.0.2", "2.1.0"):
        store.publish("front", version, {"front.py": "from core import old"}, requires=["core"])
    pair(store, {"1": OLD}, "1")
    assert proven(store).commands[0].endswith(" front==2.0.2")


def test_an_extra_that_is_in_use_moves_with_its_package(store):
    for version, source in (("1", OLD), ("2", NEW)):
        store.publish("fast", version, {"fast.py": ""})
        store.publish(
            "core", version, {"core.py": source}, requires=[f"fast=={version}; extra == 'c'"]
        )
    store.publish("front", "1", {"front.py": "from core import new"}, requires=["core"])
    store.pip("fast==1", "core==1", "front")
    assert proven(store).commands[0].endswith(" core==2 fast==2")


def test_a_damaged_wheel_in_the_cache_is_fetched_again(store):
    pair(store, {"1": OLD, "2": NEW}, "1")
    proven(store)
    for path in store.shop.root.glob("cache/symcheck/wheels/*.wheel"):
        path.write_bytes(path.read_bytes()[:100])
    assert store.paste(proven(store)) == {"front"}


@with_both
def test_an_index_that_refuses(store):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    pair(store, {"1": OLD}, "1")
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/secret/simple"
        store.variables |= {"PIP_INDEX_URL": url, "UV_DEFAULT_INDEX": url, "PIP_QUIET": "1"}
        done = run(store, "--fetch")
        server.shutdown()
    assert re.search(r"cannot reach its index \(.*403", done.stdout)
    assert "secret" not in done.stdout + done.stderr


def test_a_fault_behind_the_first(store):
    store.publish("base", "1", {"base.py": NEW})
    store.publish("base", "2", {"base.py": OLD})
    store.publish("core", "2", {"core.py": "from base import new"}, requires=["base"])
    pair(store, {"1": OLD}, "1", "core>=2")
    store.pip("base==2")
    assert (fix := proven(store)).commands[0].endswith(" base==1 core==2")
    assert store.paste(fix) == {"front"}


def test_a_fault_behind_the_first_is_fixed_before_other_releases_use_up_the_limit(store):
    store.publish("base", "6.6.3", {"base.py": NEW})
    store.publish("base", "6.7.0", {"base.py": OLD})
    store.publish("core", "6.6.1", {"core.py": "from base import new"}, requires=["base>=6.6.0"])
    data = store.shop.write("data.bin", os.urandom(3_000_000))
    store.publish("core", "0.1", {"core.py": OLD, "core.bin": data})
    pair(store, {"1": OLD}, "1", "core>=2")
    store.pip("base==6.7.0")
    fix = fetched(store, "--fetch-limit", "1")[0]["fix"]
    assert fix["proven"] and fix["commands"][0].endswith(" base==6.6.3 core==6.6.1")


def test_a_damaged_package_is_installed_again(store):
    store.publish("front", "1", store.files("front"))
    store.pip("front")
    (store.env.site / f"front/_m{SUFFIX}").unlink()
    assert store.paste(proven(store)) == {"front"}


def test_a_package_that_an_upgrade_removes_is_gone(store):
    store.publish("core", "1", {"core/__init__.py": "", "core/legacy/__init__.py": ""})
    store.publish("core", "2", {"core/__init__.py": NEW})
    source = "import core.legacy\nfrom core import new"
    store.publish("front", "1", {"front.py": source}, requires=["core"])
    store.pip("core==1", "front")
    finding, _, _ = fetched(store)
    assert "proven" not in finding["fix"]


def test_where_nothing_works_the_releases_are_named_and_a_new_one_is_seen(store):
    pair(store, {"1": OLD, "2": OLD, "3": OLD}, "2")
    finding, _, _ = fetched(store)
    assert finding["confidence"] == "likely" and "proven" not in finding["fix"]
    assert finding["evidence"][-1].endswith("fixes it: core 1, 3")
    store.publish("core", "4", {"core.py": NEW})
    assert store.paste(proven(store)) == {"front"}


@with_both
def test_no_code_is_run_and_the_environment_stays_as_it_is(store):
    mark = store.shop.root / "ran"
    touch = f"import os; open({str(mark)!r}, 'w')\n"
    sources = {
        "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="b"\nbackend-path=["."]',
        "b.py": touch,
    }
    sdist = store.shop.root / "extra-1.tar.gz"
    with tarfile.open(sdist, "w:gz") as archive:
        for name, text in sources.items():
            archive.add(store.shop.write(f"sdist/{name}", text), f"extra-1/{name}")
    members = {"core.py": touch + NEW, "core.pth": touch}
    store.publish("core", "2", members, requires=[f"extra @ {sdist.as_uri()}"])
    store.publish("core", "3", members)
    pair(store, {"1": OLD}, "1")
    store.shop.write(store.env.site / "start.pth", touch)
    store.variables["PIP_PYTHON"] = str(store.env.python)
    before = {path: path.lstat().st_mtime_ns for path in store.env.root.rglob("*")}
    assert proven(store).commands[0].endswith(" core==3")
    assert not mark.exists()
    assert before == {path: path.lstat().st_mtime_ns for path in store.env.root.rglob("*")}


@with_both
def test_an_index_that_cannot_be_reached(store):
    pair(store, {"1": OLD, "2": NEW}, "1", "core>=2")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://user:secret@127.0.0.1:{closed.getsockname()[1]}/simple"
        store.variables |= {"PIP_INDEX_URL": url, "UV_DEFAULT_INDEX": url, "UV_HTTP_RETRIES": "0"}
        done = run(store, "--fetch")
    assert f"{store.tool} cannot reach its index (connection refused" in done.stdout.lower()
    assert "'core>=2'" in done.stdout and "secret" not in done.stdout + done.stderr


def test_without_the_flag_nothing_connects_and_it_is_mentioned_once(store):
    pair(store, {"1": OLD, "2": NEW}, "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        store.variables |= {"PIP_INDEX_URL": url, "UV_DEFAULT_INDEX": url}
        assert run(store).stdout.count("--fetch") == 1
        with pytest.raises(BlockingIOError):
            server.accept()


@with_both
def test_the_limit_on_downloads(store):
    data = store.shop.write("data.bin", os.urandom(3_000_000))
    store.publish("core", "2", {"core.py": NEW, "core.bin": data})
    pair(store, {"1": OLD}, "1")
    finding, _, errors = fetched(store, "--fetch-limit", "1")
    assert "proven" not in finding["fix"] and "limit of 1 MB" in errors
    assert fetched(store, "--fetch-limit", "10")[0]["fix"]["proven"]


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_private_name_is_trusted_only_if_the_index_has_the_installed_release(store, is_ours):
    own = store.shop.root / "own"
    wheel = {"front.py": "from collections import Mapping"}
    store.publish("front", "1", wheel, index=own, about=["Author: us"])
    store.run(f"uv pip install --python {store.env.python} --default-index {own.as_uri()} front")
    store.publish("front", "1", wheel, about=["Author: us" if is_ours else "Author: them"])
    store.publish("front", "2", {"front.py": ""}, about=())
    assert ("<your-index-url>" in proven(store).commands[0]) != is_ours


@only_pip
def test_the_settings_of_the_environment_count(store):
    pair(store, {"1": OLD, "2": NEW}, "1")
    url = store.variables.pop("PIP_INDEX_URL")
    store.variables["PIP_CONFIG_FILE"] = str(store.shop.write("empty.conf", ""))
    store.shop.write(store.env.root / "pip.conf", f"[global]\nindex-url = {url}\nextra-index-url =")
    assert proven(store).commands[0].endswith(" core==2")


def test_the_library(store, monkeypatch):
    pair(store, {"1": OLD, "2": NEW}, "1", "core>=2")
    for name, value in store.variables.items():
        monkeypatch.setenv(name, value)
    script = store.shop.root / "main.py"
    assert symcheck.check(script, store.env.python, fetch=True).findings[0].fix.proven
    assert symcheck.check_environment(store.env.python, fetch=True).findings[0].fix.proven
    assert not symcheck.check(script, store.env.python).findings[0].fix.proven
    with pytest.raises(symcheck.InputError, match="not for --sysroot"):
        symcheck.check(script, sysroot="/", fetch=True)


@pytest.mark.parametrize("first", range(40))
def test_bisection_ends_on_the_first_that_works(first):
    tried = []
    bisect_outward(iter(range(40)), lambda item: tried.append(item) or item >= first)
    assert min(item for item in tried if item >= first) == first and len(tried) <= 11


def test_the_cache_keeps_the_wheels_that_were_used_last(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(downloads, "MAX_BYTES", 250)
    cache = downloads.Downloads("index", str(tmp_path))
    for age, name in enumerate("abc"):
        (wheel := tmp_path / name).write_bytes(bytes(100))
        os.utime(cache.keep_wheel(name, str(wheel)), (age, age))
    (other := tmp_path / "symcheck/wheels/notes.txt").write_bytes(bytes(1000))
    assert cache.wheel("a") and not downloads.Downloads("other", str(tmp_path)).wheel("a")
    cache.trim()
    assert [name for name in "abc" if cache.wheel(name)] == ["a", "c"] and other.exists()
