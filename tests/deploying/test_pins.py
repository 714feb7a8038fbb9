"""Releases, requirements files and lock files, with the real pip and uv on a local index."""

import hashlib
import json
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from symcheck.errors import InputError
from symcheck.fetching.requirement_files import read_requirements
from symcheck.host.files import FileTree
from tests.cli.running import run
from tests.remedies.installers import Store
from tests.systems import pe_writer
from tests.wheels.building import pack

PURE = {"tags": "py3-none-any"}
with_both = pytest.mark.parametrize("store", ["pip", "uv"], indirect=True)


@pytest.fixture
def store(shop, request):
    made = Store(shop, getattr(request, "param", "uv"))
    made.variables["XDG_CACHE_HOME"] = str(shop.root / "cache")
    made.publish("core", "1", {"core.py": "def old(): pass"}, **PURE)
    made.publish("core", "2", {"core.py": "def new(): pass"}, **PURE)
    made.publish("front", "1", {"front.py": "from core import old"}, requires=["core"], **PURE)
    return made


def fetch(store, *words):
    options = {"python": store.env.python, "env": store.variables}
    return run(*words, "--fetch", "--format=json", "-q", **options)


def outcome(store, *words):
    """The verdict of the first target, and the faults."""
    done = fetch(store, *words)
    assert done.returncode != 2, done.stderr
    results = json.loads(done.stdout)["results"]
    whole = next((one for one in results if one["path"] == words[0]), results[-1])
    findings = (finding for result in results for finding in result["findings"])
    return whole["verdict"], [f["cause"] for f in findings if f["severity"] != "note"]


def publish_sdist(store, name):
    with tarfile.open(store.shop.write(store.index / f"{name}/{name}-1.tar.gz", ""), "w:gz") as tar:
        tar.add(store.shop.write("setup.py", "open('built', 'w')"), f"{name}-1/setup.py")
    store.shop.write(store.index / name / "index.html", f'<a href="{name}-1.tar.gz">x</a>')


@with_both
def test_pins_that_do_not_work_together(store):
    store.shop.write("requirements.txt", "front==1\n")
    done = fetch(store, "requirements.txt")
    (finding,) = (f for result in json.loads(done.stdout)["results"] for f in result["findings"])
    assert (done.returncode, finding["cause"]) == (1, "dependency-version")
    assert finding["fix"]["commands"] == [] and "requirements.txt" in finding["fix"]["summary"]
    store.shop.write("requirements.txt", "front==1\ncore<2\n")
    assert outcome(store, "requirements.txt") == ("loads", [])
    assert not list(store.env.site.iterdir())


@with_both
def test_markers_are_those_of_the_platform(store):
    requires = ["core<2; sys_platform == 'win32'", "nowhere; sys_platform == 'linux'"]
    store.publish("app", "1", {"app.py": "from core import old"}, requires=requires, **PURE)
    store.shop.write("requirements.txt", "app")
    assert outcome(store, "requirements.txt", "--platform=win_amd64") == ("loads", [])
    assert outcome(store, "requirements.txt")[0] == "unknown"


@with_both
def test_a_pin_with_only_an_sdist_is_unknown_and_is_not_built(store):
    publish_sdist(store, "source")
    store.shop.write("requirements.txt", "source==1\ncore==1\n-e .\n")
    assert outcome(store, "requirements.txt") == ("unknown", [])
    assert outcome(store, "source==1") == ("unknown", [])
    assert not list(store.shop.root.rglob("built"))


@with_both
def test_pins_that_no_installer_takes(store):
    store.publish("strict", "1", {"strict.py": ""}, requires=["core>=2"], **PURE)
    for lines in ("strict==1\ncore==1", "core==9", "core==1\ncore>=2"):
        store.shop.write("requirements.txt", lines)
        assert outcome(store, "requirements.txt") == ("fails", ["dependency-version"])
    done = fetch(store, "core==9")
    assert (done.returncode, "no such release" in done.stderr) == (2, True)


def test_a_pin_that_imports_what_it_does_not_require(store):
    store.publish("sloppy", "1", {"sloppy.py": "import core"}, **PURE)
    store.shop.write("requirements.txt", "sloppy==${RELEASE}\n")
    store.variables["RELEASE"] = "1"
    assert outcome(store, "requirements.txt") == ("fails", ["module-not-found"])
    store.shop.write("requirements.txt", "sloppy\ncore\n")
    assert outcome(store, "requirements.txt") == ("loads", [])


def test_a_removed_standard_module_and_a_checkout_are_named(store):
    store.publish("sound", "1", {"sound.py": "import audioop"}, **PURE)
    store.shop.write("requirements.txt", "sound\n")
    output = fetch(store, "requirements.txt", "--python-version=3.13").stdout
    assert "3.13 has removed it" in output and "`audioop-lts` in requirements.txt" in output
    store.shop.write("requirements.txt", "core\n-e .\n-e git+https://example.org/a#egg=tool")
    text = run("requirements.txt", "--fetch", python=store.env.python, env=store.variables).stdout
    assert "fetched for `.` and `tool`" in text


@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml"])
def test_a_lock_file(store, name):
    def lock(*dependencies):
        table = f"name = 'app'\nversion = '0'\ndependencies = {list(dependencies)}"
        groups = "[dependency-groups]\ndev = ['broken']"
        store.shop.write(
            "pyproject.toml", f"[project]\n{table}\nrequires-python = '>=3.11'\n{groups}"
        )
        store.run("uv lock -qU; uv export -q --frozen --no-dev --format pylock.toml -o pylock.toml")

    store.publish("broken", "1", {"broken.py": "from core import neither"}, **PURE)
    store.publish("windows", "1", {"windows.py": ""}, tags="py3-none-win_amd64")
    lock("front")
    assert outcome(store, name) == ("fails", ["dependency-version"])
    lock("front", "core==1", "windows; os_name == 'nt'")
    assert outcome(store, name) == outcome(store, name, "--platform=win_amd64") == ("loads", [])
    lock("windows")
    assert outcome(store, name) == ("fails", ["dependency-version"])


def test_a_locked_hash_is_verified_and_a_url_is_not_shown(store):
    handler = partial(SimpleHTTPRequestHandler, directory=store.index)
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    Thread(target=server.serve_forever, args=[0.01]).start()
    wheel = "core/core-1-py3-none-any.whl"
    url = f"http://me:hunter2@127.0.0.1:{server.server_port}/{wheel}"

    def check(digest):
        wheels = f"wheels = [{{url = '{url}', hashes = {{sha256 = '{digest}'}}}}]"
        text = f"lock-version = '1.0'\ncreated-by = 'x'\n[[packages]]\nname = 'core'\n{wheels}"
        done = fetch(store, store.shop.write("pylock.toml", text))
        assert "hunter2" not in done.stdout + done.stderr
        return done

    try:
        assert "a hash differs" in check("0" * 64).stderr
        assert check(hashlib.sha256((store.index / wheel).read_bytes()).hexdigest()).returncode == 0
    finally:
        server.shutdown()
        server.server_close()
    cached = (path for path in (store.shop.root / "cache").rglob("*") if path.is_file())
    assert not any(b"hunter2" in path.read_bytes() for path in cached)


@pytest.mark.parametrize("text", ["[[", "version = 1", "lock-version = '1.0'", "package = [1]"])
def test_a_malformed_lock_file(store, text):
    done = fetch(store, store.shop.write("uv.lock", text))
    assert (done.returncode, "not a valid lock file" in done.stderr) == (2, True)


@with_both
def test_a_release_is_checked_with_its_requirements(store):
    store.publish("demo", "1", {"demo.py": "import front, core"}, requires=["front"], **PURE)
    store.publish("demo", "2", {"demo.py": "import front, yaml"}, requires=["front"], **PURE)
    assert outcome(store, "demo==1") == ("loads", [])
    assert outcome(store, "demo==2") == ("fails", ["undeclared-dependency"])


def test_since_a_published_release(store):
    def members(*names):
        return {f"demo/{name}.pyd": pe_writer.module(name).encode() for name in names}

    tags = "cp312-cp312-win_amd64"
    store.publish("demo", "1", members("a", "b"), tags=tags)
    wheel = pack(store.shop, members("a"), version="2", tags=tags)
    assert outcome(store, wheel, "--since=demo==1") == ("loads", ["regression"])


@pytest.mark.parametrize("words", [["core==1"], ["requirements.txt"]])
def test_nothing_is_fetched_unasked_or_run(store, words):
    store.shop.write("requirements.txt", "core")
    assert "only with `--fetch`" in run(*words, env=store.variables).stderr
    assert "is never run" in fetch(store, *words, "--verify").stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_requirements_file_as_people_save_it(shop, encoding, end):
    lines = [
        "# für den Server",
        "--index-url https://example.com/simple",
        "-r more/base.txt",
        "Core[fast] == 1.0 ; python_version >= '3' \\",
        "    --hash=sha256:00 \\",
        "    --hash=sha256:11  # via front",
        "-e git+https://me:hunter2@example.com/own.git#egg=own",
        "./local",
    ]
    shop.write("requirements.txt", end.join(lines).encode(encoding))
    shop.write("more/base.txt", "front\n-r ../requirements.txt\n-c limits.txt")
    wanted = read_requirements(FileTree(), "requirements.txt")
    assert wanted.requirements == ['Core[fast]==1.0; python_version >= "3"', "front"]
    assert wanted.options == [lines[1], f"-c {(shop.root / 'more/limits.txt').as_uri()}"]
    assert len(wanted.sources) == 2 and "hunter2" not in wanted.sources[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [("numpy=1.2=py39_0", ":1: `numpy=1.2"), ("-r gone.txt", "gone.txt: no such")],
)
def test_a_line_that_is_not_a_requirement(shop, text, words):
    with pytest.raises(InputError, match=words):
        read_requirements(FileTree(), shop.write("requirements.txt", text).name)


def test_paths_and_sources_are_read_as_pip_reads_them(shop):
    lines = ["-f here", "-f beside", "--no-binary a,b", "./a-1-py3-none-any.whl ; os_name == 'nt'"]
    shop.write("more/requirements.txt", "\n".join(lines)), shop.write("more/beside/x", "")
    top = shop.root.as_uri()
    assert read_requirements(FileTree(), "more/requirements.txt") == (
        [f"{top}/a-1-py3-none-any.whl ; os_name == 'nt'"],
        [f"-f {top}/here", f"-f {top}/more/beside"],
        ["a", "b"],
    )


@with_both
@pytest.mark.parametrize(
    ("platform", "python", "tags", "too_new"),
    [
        ("macosx_14_0_arm64", "3.11", "py3-none-macosx_14_0_arm64", "macosx_15_0_arm64"),
        ("macosx_11_0_arm64", "3.11", "py3-none-macosx_11_0_arm64", "macosx_12_0_arm64"),
        ("manylinux_2_26_x86_64", "3.11", "py3-none-manylinux_2_24_x86_64", None),
        (
            "manylinux_2_26_x86_64",
            "3.11",
            "py3-none-manylinux_2_17_x86_64",
            "manylinux_2_28_x86_64",
        ),
        ("manylinux_2_28_s390x", "3.11", "py3-none-manylinux_2_28_s390x", None),
        ("manylinux_2_28_x86_64", "3.13t", "cp313-cp313t-manylinux_2_28_x86_64", None),
    ],
)
def test_a_platform_that_uv_has_no_name_for(store, platform, python, tags, too_new):
    store.publish("native", "1", {"native.py": ""}, tags=tags)
    if too_new:
        store.publish("native", "2", {"native.py": ""}, tags=f"py3-none-{too_new}")
    store.shop.write("requirements.txt", "native\n")
    words = ("requirements.txt", f"--platform={platform}", f"--python-version={python}")
    assert outcome(store, *words) == ("loads", [])
