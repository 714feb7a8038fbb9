"""In a uv, Poetry, PDM or pixi project, an install changes the project too."""

import json

import pytest

import symcheck
from tests.remedies.installers import Store

NEW, OLD = "def new(): pass", "def old(): pass"
PROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'


@pytest.fixture
def store(shop):
    made = Store(shop, "uv")
    made.publish("core", "1", {"core.py": OLD})
    made.publish("core", "2", {"core.py": NEW})
    made.publish("front", "1", {"front.py": "from core import new"}, requires=["core"])
    made.publish("front", "2", {"front.py": "from core import old"}, requires=["core"])
    shop.write("app/main.py", "import front")
    return made


def commands(store, python):
    (finding,) = symcheck.check(store.shop.root / "app/main.py", python).findings
    return finding.fix.commands


def uv_project(store, pins):
    app = store.shop.write("app/pyproject.toml", PROJECT + pins).parent
    del store.variables["UV_NO_CONFIG"]
    store.variables["PYTHONDONTWRITEBYTECODE"] = "1"  # both releases have one size and date
    store.run(f"uv sync --all-extras --all-packages --project {app} --python {store.env.python}")
    return app, f"uv run --all-extras --all-packages --project {app} python {app}/main.py"


@pytest.mark.parametrize(
    "pins",
    [
        'dependencies = ["front==1", "core==1"]',
        '[dependency-groups]\ndev = ["front==1", "core==1"]',
        'dependencies = ["front==1", "core==1"]\noptional-dependencies.web = ["front==1"]',
        'dependencies = ["front==1; os_name == \\"posix\\"", "core==1"]',
        '[tool.uv]\ndev-dependencies = ["front==1", "core==1"]',
    ],
)
def test_the_next_uv_run_keeps_the_fix(store, pins):
    app, run = uv_project(store, pins)
    assert store.shell(run).returncode
    store.run("\n".join([*commands(store, app / ".venv"), run]))
    assert "front>1" in (app / "pyproject.toml").read_text()


def test_an_environment_that_has_drifted_is_synced_and_loses_nothing(store):
    app, _ = uv_project(store, 'dependencies = ["front==1"]')
    store.publish("mine", "1", {"mine.py": ""})
    python, before = app / ".venv/bin/python", (app / "pyproject.toml").read_text()
    store.run(f"uv pip uninstall --python {python} core; uv pip install --python {python} mine")
    store.run("\n".join([*commands(store, python), f"{python} -c 'import front, mine'"]))
    assert (app / "pyproject.toml").read_text() == before


def test_a_pin_in_a_member_of_the_workspace(store):
    member = PROJECT.replace("app", "part") + 'dependencies = ["front==1", "core==1"]'
    store.shop.write("app/part/pyproject.toml", member)
    app, run = uv_project(store, '[tool.uv]\nworkspace.members = ["part"]')
    store.run("\n".join([*commands(store, app / ".venv"), run]))


def test_a_drifted_package_of_an_extra(store):
    app, _ = uv_project(store, 'optional-dependencies.web = ["front==1"]')
    python = app / ".venv/bin/python"
    store.run(f"uv pip uninstall --python {python} core")
    (command,) = commands(store, python)
    assert command == f"uv sync --inexact --project {app} --extra=web"  # it knows the sources
    store.run(f"{command} && {python} -c 'import front'")


@pytest.mark.parametrize(
    ("pin", "words"),
    [
        (
            '{ version = "1", source = "ours", python = ">=3.9" }',
            "--source=ours '--python=>=3.9' 'front>1'",
        ),
        ('{ version = "1", markers = \'os_name == "posix"\' }', "'front>1; os_name == \"posix\"'"),
        ('{ version = "1", allow-prereleases = true }', "--allow-prereleases 'front>1'"),
        ('{ version = "1", optional = true }\n[tool.poetry.extras]\nweb = ["front"]', None),
        ('[{ version = "1", python = "<4" }, { version = "2", python = ">=4" }]', None),
    ],
)
def test_poetry_loses_no_part_of_a_pin(store, pin, words):
    store.pip("core==1", "front==1")
    lock(store, "poetry", app := store.shop.root / "app")
    (app / "pyproject.toml").write_text(f"[tool.poetry.dependencies]\nfront = {pin}")
    (finding,) = symcheck.check(app / "main.py", store.env.root.rename(app / ".venv")).findings
    if words:
        assert finding.fix.commands == (f"poetry add --directory {app} {words}",)
    else:
        assert finding.fix.commands[0].startswith("uv pip install")
        assert finding.fix.summary.endswith("change the pin of `front` in pyproject.toml")


def test_poetry_is_told_of_the_extras_in_use(store):
    store.pip("front==1")
    store.publish("mine", "1", {"mine.py": ""}), store.pip("mine")
    lock(store, "poetry", app := store.shop.root / "app")
    extras = 'optional-dependencies = { used = ["mine"], unused = ["other"] }'
    (app / "pyproject.toml").write_text(f'{PROJECT}dependencies = ["front"]\n{extras}')
    (command,) = commands(store, store.env.root.rename(app / ".venv"))
    assert command == f"poetry install --no-root --directory {app} --extras=used"


def test_poetry_keeps_the_extras_of_a_pin(store):
    store.pip("core==1", "front==1")
    lock(store, "poetry", app := store.shop.root / "app")
    pin = 'front = { version = "1", extras = ["web"] }'
    (app / "pyproject.toml").write_text(f"[tool.poetry.group.run.dependencies]\n{pin}")
    (command,) = commands(store, store.env.root.rename(app / ".venv"))
    assert command == f"poetry add --directory {app} --group run 'front[web]>1'"


def lock(store, tool, folder):
    entries = "".join(
        f'[[package]]\nname = "{name}"\nversion = "1"\n' for name in ("front", "core")
    )
    store.shop.write(folder / f"{tool}.lock", entries)
    store.shop.write(folder / "pyproject.toml", PROJECT + 'dependencies = ["front==1"]')


@pytest.mark.parametrize(
    ("tool", "place"),
    [("poetry", "app/.venv"), ("poetry", "app-AbCd_f12-py3.11"), ("pdm", "app/.venv")],
)
def test_the_other_tools(store, tool, place, monkeypatch):
    store.pip("core==1", "front==1")
    lock(store, tool, store.shop.root / "app")
    monkeypatch.chdir(store.shop.root / "app")
    python = store.env.root.rename(store.shop.root / place)
    assert commands(store, python) == (f"{tool} add 'front>1'",)


def test_a_lock_file_does_not_claim_another_environment(store, monkeypatch):
    store.pip("core==1", "front==1")
    lock(store, "uv", store.shop.root / "app")
    monkeypatch.chdir(store.shop.root / "app")
    assert commands(store, store.env.python)[0].startswith("uv pip install")
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(store.env.root))
    assert commands(store, store.env.python) == ("uv add 'front>1'",)


@pytest.mark.parametrize(
    "text", ["package = 3", "[[package]]\nname = 4", "\xff[", "[package]\na = 1"]
)
def test_a_damaged_lock_file_leaves_the_plain_command(store, text):
    store.pip("core==1", "front==1")
    lock(store, "uv", app := store.shop.root / "app")
    (app / "uv.lock").write_text(text, "latin-1")
    assert commands(store, store.env.root.rename(app / ".venv"))[0].startswith("uv pip install")


def test_pixi(store):
    store.pip("core==1", "front==1")
    manifest = store.shop.write("app/pixi.toml", "")
    record = {"manifest_path": str(manifest), "environment_name": "default"}
    store.shop.write(store.env.root / "conda-meta/pixi", json.dumps(record))
    expected = f"pixi add --manifest-path {manifest} --pypi 'front>1'"
    assert commands(store, store.env.python) == (expected,)
