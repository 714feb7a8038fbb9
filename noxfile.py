"""`sh tests/run.sh -s NAME` runs a session. Arguments after `--` go to its command.

docs/accuracy.md has the results of the sessions on real packages and loaders.
"""

import nox

nox.options.sessions = ["tests"]
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_existing_virtualenvs = True


@nox.session
def tests(session):
    """Everything that needs no large download."""
    session.install("pip", "-e", ".[test]")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session
def real(session):
    """Against real packages, which are installed once into ~/.cache/symcheck-real."""
    session.install("pip", "-e", ".[test]")
    session.run("pytest", "-m", "real", *(session.posargs or ["tests/real"]))


@nox.session
def wheels(session):
    """Popular wheels, against their real import, auditwheel and abi3audit."""
    session.install("pip", "-e", ".[test]")
    tests = ("tests/real/test_popular_wheels.py", "tests/real/test_wheel_faults.py")
    session.run("pytest", "-m", "real", *tests, *session.posargs)


@nox.session
def releases(session):
    """Whole releases of popular projects."""
    session.install("pip", "-e", ".[test]")
    tests = ("tests/real/test_releases.py", "tests/real/test_broken_releases.py")
    session.run("pytest", "-m", "real", *tests, *session.posargs)


@nox.session
def deploying(session):
    """Real images against chroot, real bundles and pins, and the action."""
    session.install("pip", "-e", ".[test]")
    session.run("pytest", "-m", "real", "tests/deploying", *session.posargs)


@nox.session
def pasting(session):
    """Pastes the first fix in broken real environments, and imports."""
    session.install("pip", "-e", ".[test]")
    session.run("python", "-m", "tests.pasting", *session.posargs)


@nox.session
def mutants(session):
    """Real packages, broken one fault at a time or on the wrong versions."""
    session.install("-e", ".[test]")
    session.run("python", "-m", "tests.mutants", *session.posargs)
    if not session.posargs:
        session.run("pytest", "-m", "real", "tests/mutants")


@nox.session
def abi(session):
    """Extensions built for one release of a framework and called on others."""
    session.install("pip", "-e", ".[test]")
    session.run("python", "-m", "tests.abi", *session.posargs)
    if not session.posargs:
        session.run("pytest", "-m", "real", "tests/abi")


@nox.session
def gpu(session):
    """Real frameworks on a mock driver, with each library removed or shadowed."""
    session.install("pip", "-e", ".[test]")
    session.run("python", "-m", "tests.gpu", *session.posargs)
    if not session.posargs:
        session.run("pytest", "-m", "real", "tests/gpu")


@nox.session
def agreement(session):
    """The simulated loader against the real one, on random graphs."""
    session.install("-e", ".[test]")
    session.run("python", "-m", "tests.loader.agreement", *(session.posargs or ["10000"]))


@nox.session
def windows(session):
    """The simulated loader against Wine's, and symcheck itself under Wine."""
    session.install("pip", "-e", ".[test]")
    session.run("python", "-m", "tests.systems.wine_agreement", *(session.posargs or ["1000"]))
    session.run("pytest", "-m", "real", "tests/systems/test_under_wine.py")


@nox.session
def macos(session):
    """Missing symbols against Apple's linker, on random graphs."""
    session.install("-e", ".[test]")
    session.run("python", "-m", "tests.systems.ld64_agreement", *(session.posargs or ["300"]))


@nox.session
def oldest(session):
    """The tests, with each dependency at its lower bound."""
    session.install("--resolution=lowest-direct", "-e", ".")
    session.install("pip", "-e", ".[test]")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session(python=["3.11.0", "3.15"], venv_backend="micromamba")
def pythons(session):
    """The tests that lean most on the standard library, on the oldest and the newest Python."""
    session.install("-e", ".[test]")
    quick = ("cli/test_cache.py", "programs/test_sources.py", "deploying/test_images.py")
    session.run("pytest", "-n", "auto", *(session.posargs or [f"tests/{one}" for one in quick]))


@nox.session
def fuzz(session):
    """The parsers and the whole check under atheris."""
    session.install("atheris", "-e", ".[test]")
    session.run("python", "-m", "tests.fuzz", *session.posargs)


@nox.session
def bench(session):
    """symcheck beside its peers, on real inputs. Arguments pick rows by name."""
    # Not editable: an import hook would be timed too.
    session.install("--compile-bytecode", "pip", "pytest", "auditwheel")
    session.install("--reinstall-package=symcheck", "--compile-bytecode", ".")
    session.run("python", "-m", "tests.bench", *session.posargs)


@nox.session
def lint(session):
    """ruff on all code, and the layers."""
    session.install("ruff~=0.17.8", "import-linter>=2.18", "-e", ".")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")


@nox.session
def types(session):
    """Strict mypy on the source."""
    session.install("mypy~=2.5.0", "types-networkx", "types-setuptools", "-e", ".[test]")
    session.run("mypy")


@nox.session
def docs(session):
    """Write docs/causes.md again from the cause modules."""
    session.install("-e", ".")
    script = "from symcheck.output.causes_page import markdown; print(markdown(), end='')"
    with open("docs/causes.md", "w") as page:
        session.run("python", "-c", script, stdout=page, stderr=None)


@nox.session
def catalogue(session):
    """Add the releases that the catalogue lacks. See docs/catalogue.md."""
    session.install("-e", ".[catalogue]")
    session.run("python", "-m", "tools.catalogue", *session.posargs)
