"""Runs each target under atheris, one after another: `python -m tests.fuzz [NAME...]`."""

import argparse
import pkgutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

_UNFUZZED = ("symcheck.__main__", "symcheck.integrations", "symcheck.releases.builder")
_LIMITS = ("-timeout=10", "-rss_limit_mb=1024", "-verbosity=0")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--crashes", default="build/fuzz", help="where failing inputs are kept")
    parser.add_argument("--replay", metavar="FILE", help="run one such input again")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.scratch:
        return fuzz(arguments.names[0], arguments)
    from tests.fuzz.targets import TARGETS

    if unknown := set(arguments.names) - set(TARGETS):
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(TARGETS)}")
    failed = [name for name in arguments.names or TARGETS if not passes(name, arguments)]
    print(f"failed: {', '.join(failed)}" if failed else "no target failed")
    return int(bool(failed))


def passes(name, arguments):
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.replay:
            from tests.fuzz.targets import TARGETS

            TARGETS[name](Path(scratch)).run(Path(arguments.replay).read_bytes())
            return True
        # libFuzzer ends its process, so each target has one of its own.
        options = [f"--seconds={arguments.seconds}", f"--crashes={arguments.crashes}"]
        command = [sys.executable, "-m", "tests.fuzz", name, *options, f"--scratch={scratch}"]
        return subprocess.run(command).returncode == 0


def fuzz(name, arguments):
    # symcheck imports late, and only what is imported here is instrumented.
    with atheris.instrument_imports(include=["symcheck"], enable_loader_override=False):
        for module in pkgutil.walk_packages(import_module("symcheck").__path__, "symcheck."):
            if not module.name.startswith(_UNFUZZED):
                import_module(module.name)
    from tests.fuzz.targets import TARGETS

    target, corpus = TARGETS[name](arguments.scratch), arguments.scratch / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(target.seeds()):
        (corpus / str(number)).write_bytes(seed)
    Path(arguments.crashes).mkdir(parents=True, exist_ok=True)
    options = [f"-max_total_time={arguments.seconds}", "-print_final_stats=1"]
    options.append(f"-max_len={max(8192, *(seed.stat().st_size for seed in corpus.iterdir()))}")
    options.append(f"-artifact_prefix={arguments.crashes}/{name}-")
    atheris.Setup([sys.argv[0], str(corpus), *_LIMITS, *options], target.run)
    atheris.Fuzz()


if __name__ == "__main__":
    sys.exit(main())
