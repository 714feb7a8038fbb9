"""Compares the symbols that we miss in random graphs of dylibs with those that Apple's linker does.

`python -m tests.systems.ld64_agreement COUNT [FIRST]` prints the tally. A module is linked against
stubs that have every symbol, and then meets libraries that lack some. `ld -u` tells which.
"""

import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session
from symcheck.formats.macho.tables import read_tables
from tests.real.installs import CACHE, UnavailableError
from tests.systems.apple import LIB_SYSTEM, source_of, stub

_LIBRARIES = "abcd"
_NAMES = [f"{library}_{function}" for library in (*_LIBRARIES, "flat") for function in "fg"]


def apples_linker():
    folder = CACHE / "ld64"
    if not folder.exists():
        if not shutil.which("micromamba"):
            raise UnavailableError("micromamba is not on PATH")
        create = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge"]
        subprocess.run([*create, "ld64_osx-arm64"], check=True)
    return next(folder.glob("bin/arm64-apple-darwin*.0-ld"))


class Graph:
    def __init__(self, parts, seed):
        self._parts, self._folder, self._pick = parts, parts / str(seed), random.Random(seed)
        self._folder.mkdir()
        self._names = _LIBRARIES[: self._pick.randint(1, 4)]
        self._needs, self._exports = {}, {}
        self._minimum = self._pick.choice(["11.0", "13.0"])  # bind opcodes, or chained fixups
        for name in reversed(self._names):
            self._library(name)
        self._direct = self._some(self._names, 0.7) or [self._names[0]]
        self._strong = self._some([n for n in _NAMES if n.split("_")[0] in self._direct], 0.7)
        self._strong += self._some(["flat_f", "flat_g"], 0.2)
        others = [n for n in _NAMES if n[0] in self._direct and n not in self._strong]
        uses = [f"../use-{n}.o" for n in self._strong] + [f"../weak-{n}.o" for n in others]
        flags = ["-bundle", "-undefined", "dynamic_lookup", "-rpath", "@loader_path"]
        self._link("ext.so", *flags, *uses, *(f"../{name}.tbd" for name in self._direct))
        self.module = self._folder / "ext.so"

    def missing(self):
        """By the linker: each import is sought in its own library, and a flat one in all."""
        loaded = list(self._direct)
        for name in loaded:
            loaded += [other for other in self._needs[name] if other not in loaded]
        found = set()
        for home in {name.split("_")[0] for name in self._strong}:
            wanted = (f"_{n}" for n in self._strong if n.startswith(f"{home}_"))
            flags = [word for name in wanted for word in ("-u", name)]
            flags += [f"lib{name}.dylib" for name in (loaded if home == "flat" else [home])]
            done = self._link("out", "-bundle", *flags, check=False)
            lacking = re.findall(r'(?m)^  "_(\w+)", referenced from', done.stderr)
            assert bool(lacking) == bool(done.returncode), done.stderr
            found.update(lacking)
        return found

    def _library(self, name):
        own = [n for n in _NAMES if self._pick.random() < (0.75 if n[:2] == f"{name}_" else 0.3)]
        hidden = self._some(own, 0.1)
        flags = [f"../{'hide' if n in hidden else 'define'}-{n}.o" for n in own]
        self._needs[name] = self._some(self._names.partition(name)[2], 0.5)
        lent = set()
        for other in self._needs[name]:
            is_whole = self._pick.random() < 0.5
            flags += ["-reexport_library"] * is_whole + [f"lib{other}.dylib"]
            lent.update(() if is_whole else self._some(self._exports[other], 0.2))
        if lent := lent - set(own):
            (self._folder / "lent").write_text("".join(f"_{n}\n" for n in sorted(lent)))
            flags += ["-reexported_symbols_list", "lent"]
        self._exports[name] = [n for n in own if n not in hidden]
        self._link(f"lib{name}.dylib", "-dylib", "-install_name", f"@rpath/lib{name}.dylib", *flags)

    def _some(self, choices, share):
        return [choice for choice in choices if self._pick.random() < share]

    def _link(self, output, *flags, check=True):
        command = [apples_linker(), "-arch", "arm64", "-platform_version", "macos", self._minimum]
        command += ["14.0", "-w", "-o", output, "../empty.o", *flags, "../system.tbd"]
        for name in self._names:
            command += ["-dylib_file", f"@rpath/lib{name}.dylib:lib{name}.dylib"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done


def _make_parts(folder):
    sources = {"empty": ""}
    for name in _NAMES:
        sources[f"define-{name}"] = source_of(defines=[name])
        sources[f"hide-{name}"] = f'__attribute__((visibility("hidden"))) void {name}(void) {{}}'
        sources[f"use-{name}"] = source_of(uses=[name])
        sources[f"weak-{name}"] = source_of(weak=[name])
    for name, source in sources.items():
        (folder / f"{name}.c").write_text(source)
    compiler = ["clang", "--target=arm64-apple-macos11", "-c"]
    subprocess.run([*compiler, *(f"{name}.c" for name in sources)], cwd=folder, check=True)
    (folder / "system.tbd").write_text(stub(LIB_SYSTEM, ["dyld_stub_binder"]))
    for name in _LIBRARIES:
        symbols = [f"_{name}_f", f"_{name}_g"]
        (folder / f"{name}.tbd").write_text(stub(f"@rpath/lib{name}.dylib", symbols, 0))


def compare(seeds):
    tally, disagreements = Counter(), []
    options = Options(platform="macosx_13_0_arm64")
    with tempfile.TemporaryDirectory() as scratch, open_session(options) as session:
        _make_parts(Path(scratch))
        target = session.target
        loader = target.platform.loader(target.tree, target.reader, target.system)
        for seed in seeds:
            graph = Graph(Path(scratch), seed)
            load = loader.open(loader.start(target.interpreter.path, {}), str(graph.module))
            ours, theirs = {failure.symbol.name for failure in load.failures}, graph.missing()
            tally["fails" if theirs else "loads"] += 1
            disagreements += [(seed, ours, theirs)] if ours != theirs else []
            for image in (loaded.image for loaded in load.new):  # these are small, so LIEF's
                own = read_tables(image.header)
                if (set(own.imports), own.exports) != (set(image.imports), image.tables.exports):
                    disagreements.append((seed, own, image.tables))
    return tally, disagreements


def main(count, first=0):
    tally, disagreements = compare(range(first, first + count))
    print(*disagreements[:5], sep="\n")
    print(f"{count} graphs: {dict(tally)}; {len(disagreements)} disagreements")
    return bool(disagreements)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
