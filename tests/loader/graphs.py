"""Random graphs of libraries, each with a few files to open in it."""

import random
from typing import NamedTuple

from tests.formats import writer
from tests.formats.writer import Library, Need, Symbol, Use, use

_FOLDERS = ("a", "b", "c", ".", "a/glibc-hwcaps/x86-64-v2", "b/tls", "c/deep")
_ENTRIES = (
    *("a", "b", "c", "", ".", "c/deep/", "link", "link/..", "gone", "gone/../a", "loop"),
    *("$ORIGIN", "${ORIGIN}/../a", "$ORIGIN/../b", "$ORIGIN/c", "$ORIGIN/deep", "$ORIGINAL"),
    *("{here}/a", "{here}/b//", "{here}/c", "{here}/link/..", "{here}/loop", "$ORIGIN/$LIB"),
)
_EVERYWHERE = "{here}/a:{here}/b:{here}/c:{here}:{here}/c/deep"
_SYMBOLS = tuple(f"s{number}" for number in range(6))
_VERSIONS = ("V1", "V2", "V3")
_HOSTS = (
    (),
    ("-no-pie", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/b:$ORIGIN/c"),
    ("-Wl,--enable-new-dtags,-rpath,$ORIGIN/a", "-Wl,--defsym,s0=main", "-rdynamic"),
)


class Graph(NamedTuple):
    files: dict
    steps: list
    host: tuple
    variables: dict


class Generator:
    def __init__(self, seed, folder, *, musl=False, ancient=False):
        # glibc 2.17 binds hidden symbols, which no linker exports, and has bugs in its handling
        # of filters, of failed loads and of cycles through the module.
        self.musl, self.ancient = musl, ancient
        # Where a relocation has no symbol, musl's message quotes whatever lies on its stack.
        self.own_block = Symbol("own", binding=writer.LOCAL, type=writer.TLS) if musl else None
        self.random, self.folder = random.Random(seed), str(folder)
        # Some graphs are nearly sound, to reach the late phases, and some are full of faults.
        self.faults = self.random.choice((0.1, 0.3, 1, 2))
        self.has_filters, self.has_tls = self.chance(0.3) and not ancient, self.chance(0.25)
        self.names = [f"lib{number}.so" for number in range(self.random.randint(2, 7))]
        self.exports = {name: self.definitions() for name in self.names}

    def chance(self, probability):
        return self.random.random() < probability

    def fault(self, probability):
        return self.chance(probability * self.faults)

    def some(self, choices, most):
        return self.random.sample(choices, self.random.randint(0, min(most, len(choices))))

    def graph(self):
        pick = self.random.choice
        files = {"c/deep": None, "link": "c/deep", "loop": "loop"}
        for name in self.names:
            for folder in dict.fromkeys([pick(_FOLDERS[:4]), *self.some(_FOLDERS, 2)]):
                files[f"{folder}/{name}"] = self.file(name)
        modules = [f"{pick(_FOLDERS[:4])}/m{n}.so" for n in range(self.random.randint(1, 3))]
        files |= {path: self.library(None) for path in modules}
        libraries = [path for path in files if path.endswith(".so")]
        earlier = self.some(libraries, 1) + self.some(self.names, 1)
        steps = [
            "global " * self.chance(0.3) + "lazy " * self.chance(0.15) + name
            for name in earlier + [pick(("", f"{self.folder}/")) + path for path in modules]
        ]
        variables = {}
        if self.chance(0.5):
            variables["LD_LIBRARY_PATH"] = self.path_list(pick(":::;"))
        if self.chance(0.2):
            variables["LD_PRELOAD"] = pick(" :").join(self.some(libraries + self.names, 2))
        if self.chance(0.03):
            variables["LD_BIND_NOW"] = "1"
        return Graph(files, steps[-1:] if self.ancient else steps, pick(_HOSTS), variables)

    def path_list(self, separator=":"):
        entries = self.some(_ENTRIES, 3) + [_EVERYWHERE] * (not self.fault(0.3))
        return separator.join(entries).replace("{here}", self.folder)

    def file(self, name):
        pick = self.random.choice
        if self.fault(0.03):
            foreign = Library(machine=pick(("aarch64", "i686", "x86_64")))
            foreign = None if self.musl else foreign  # musl would run it
            return pick((foreign, foreign, b"", b"INPUT(libc.so)\n" * 9, None, name, "gone"))
        if self.chance(0.06):
            return f"../{pick(_FOLDERS[:3])}/{pick(self.names)}"
        return self.library(name)

    def definitions(self):
        pick, found = self.random.choice, []
        is_versioned = self.chance(0.5)
        for name in self.some(_SYMBOLS, 4):
            versions = self.some(_VERSIONS, 2) if is_versioned else []
            for number, version in enumerate(versions or [None]):
                symbol = Symbol(name, version, default=not number and not self.fault(0.15))
                symbol = symbol._replace(binding=pick((1, 1, 1, writer.WEAK, writer.UNIQUE)))
                if self.fault(0.1) and not self.ancient:
                    symbol = symbol._replace(**pick(_ODDITIES))
                found.append(symbol)
        return found

    def library(self, name):
        pick = self.random.choice
        defines = self.exports[name] if name and not self.fault(0.25) else self.definitions()
        needs = self.some(self.names, 3)
        library = Library(
            needs=[self.spelling(need) for need in needs],
            defines=list(defines),
            soname=pick((None, *self.names))
            if self.chance(0.2) and (name or not self.ancient)
            else name,
            rpath=self.path_list() if self.chance(0.7) else None,
            runpath=self.path_list() if self.chance(0.3) else None,
            versions=self.some(_VERSIONS, 3) if self.chance(0.3) else [],
            hashes=pick((("gnu",), ("gnu",), ("sysv",), ("gnu", "sysv"))),
            flags=writer.NOW * self.chance(0.2) | writer.NODEFLIB * self.chance(0.03),
            symbolic=self.chance(0.1),
        )
        library.uses = [u for _ in range(self.random.randint(0, 4)) if (u := self.reference(needs))]
        sound = [s for s in defines if s.value and s.type == writer.OBJECT]
        library.uses += [Use(symbol, pick(("got", "call"))) for symbol in self.some(sound, 1)]
        if self.has_filters:
            library.filters = self.some(self.names, 2) * self.chance(0.15)
            library.auxiliaries = self.some([*self.names, "libgone.so"], 2) * self.chance(0.15)
        if self.has_tls:
            self.add_tls(library)
        if self.fault(0.03):
            vars(library).update(pick(_FAULTS))
        if self.fault(0.01):
            library.uses.append(Use(None, 99))
        self.random.shuffle(library.uses)
        return library

    def spelling(self, name):
        if not self.fault(0.04):
            return name
        return self.random.choice(("$ORIGIN/", "a/", f"{self.folder}/b/", "libgone")) + name

    def reference(self, needs):
        pick = self.random.choice
        file = pick(self.names) if self.fault(0.1) else pick(needs or [None])
        if not file or not self.exports[file]:
            return None
        name, version = pick(self.exports[file])[:2]
        name = pick(_SYMBOLS) if self.fault(0.15) else name
        version = pick((None, *_VERSIONS)) if self.fault(0.15) else version
        wrong_hash = pick((0, 1)) if self.fault(0.02) else None
        need = version and Need(file, version, self.chance(0.2), self.chance(0.15), wrong_hash)
        kind = pick(("got", "got", "call", "call", "data", "none"))
        binding = writer.WEAK if self.chance(0.15) else writer.GLOBAL
        visibility = writer.HIDDEN * self.chance(0.02) * (not self.ancient)
        return use(name, kind, need, binding=binding, visibility=visibility)

    def add_tls(self, library):
        pick = self.random.choice
        kinds = ("initial exec", "initial exec", "dynamic tls")
        if self.chance(0.7):
            library.tls = pick((4, 100, 333, 600, 900, 1600, 1700, 5000))
            library.tls_alignment = pick((1, 8, 8, 16, 16, 64, 128))
            library.defines.append(Symbol(pick(("t0", "t1")), type=writer.TLS, value=0))
            library.uses.append(Use(pick((self.own_block, library.defines[-1])), pick(kinds)))
        if self.chance(0.2):
            library.uses.append(use(pick(("t0", "t1")), pick(kinds), type=writer.TLS))


_ODDITIES = (
    {"visibility": writer.HIDDEN},
    {"visibility": writer.INTERNAL},
    {"visibility": writer.PROTECTED},
    {"binding": writer.LOCAL},
    {"type": writer.SECTION},
    {"type": writer.NOTYPE},
    {"value": 0},
    {"value": 0, "section": writer.ABSOLUTE},
)
_FAULTS = (
    {"flags": writer.NOOPEN},
    {"flags": writer.PIE},
    {"flags": writer.PIE | writer.NOOPEN},
    {"hashes": ()},
    {"stack": 7},
    {"stack": None},
)
