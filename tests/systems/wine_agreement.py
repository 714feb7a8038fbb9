"""Compares the simulation with CPython under Wine, on random graphs of DLLs.

`python -m tests.systems.wine_agreement COUNT [FIRST]` prints the tally. Wine loads a file whose
imports are missing, so its log is the judge: of the faults, and of which files get mapped.
"""

import json
import pprint
import random
import re
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from symcheck.formats.reader import Reader
from symcheck.loading.failures import Unresolved
from symcheck.targets.discovery import discover
from tests.systems import wine
from tests.systems.pe_writer import X86, Dll

_BATCH = 100  # graphs in one process; each has names of its own
_FOLDERS = ("one", "two", "added", "also added", "on path")
_CHILD = """
import _imp, ctypes, importlib.machinery, json, os, sys
for number, (root, added, steps) in json.load(sys.stdin).items():
    os.chdir(root)
    os.environ["PATH"] = os.path.abspath("on path")
    handles = [os.add_dll_directory(os.path.abspath(folder)) for folder in added]
    for how, name in steps:
        os.write(2, f"@step {number}\\n".encode())
        name = os.path.abspath(name) if "/" in name else name
        try:
            if how == "import":
                _imp.create_dynamic(importlib.machinery.ModuleSpec("absent", None, origin=name))
            else:
                ctypes.CDLL(name, winmode=0 if how == "by path" else None)
        except (ImportError, OSError) as error:
            if "does not define" not in str(error):
                os.write(2, b"@failed\\n")
        os.write(2, b"@end\\n")
    for handle in handles:
        handle.close()
"""


class Graph(NamedTuple):
    files: dict
    added: list
    steps: list


def graph_for(seed):
    pick = random.Random(seed)
    names = [f"lib{seed}{letter}" for letter in "abcde"[: pick.randint(1, 5)]]

    def spelled(name):
        return pick.choice([f"{name}.dll", f"{name}.dll", f"{name.upper()}.DLL", name])

    def imports(choices, most):
        chosen = pick.sample(choices, pick.randint(0, min(most, len(choices))))
        symbols = ["f", "f", "f", "g", "g", "h", 1, 2, 3]
        return {spelled(name): pick.sample(symbols, pick.randint(1, 2)) for name in chosen}

    def library(index):
        later = names[index + 1 :]
        exports = ["f", "g", "h"] if pick.random() < 0.9 else pick.sample(["f", "g", "H"], 2)
        if later and pick.random() < 0.3:
            exports[-1] += f"={pick.choice(later)}.{pick.choice(['f', 'g', 'h', '#2'])}"
        dll = Dll(imports(names if pick.random() < 0.2 else later, 2), exports)
        if pick.random() < 0.1:
            dll.imports["api-ms-win-crt-heap-l1-1-0.dll"] = ["malloc"]
        dll.delayed = {f"g{seed}absent.dll": ["f"]} if pick.random() < 0.1 else {}
        return pick.choices([dll, replace(dll, machine=X86), b"text\n" * 40], [30, 2, 1])[0]

    files = {
        f"{folder}/{pick.choice([name, name.upper()])}.dll": library(index)
        for index, name in enumerate(names)
        for folder, chance in zip((*_FOLDERS, "."), (0.75, 0.65, 0.7, 0.3, 0.4, 0.1), strict=True)
        if pick.random() < chance
    }
    steps = []
    for number in range(pick.randint(1, 3)):
        path = f"{pick.choice(_FOLDERS[:2])}/g{seed}m{number}.pyd"
        files[path] = Dll({spelled(names[0]): ["f"]} | imports(names[1:], 3), ["other"])
        choices = [("import", path), ("ctypes", path), ("by path", path)]
        choices += [("ctypes", spelled(pick.choice(names))), ("ctypes", pick.choice(list(files)))]
        steps.append(pick.choices(choices, [6, 1, 1, 1, 1])[0])
    return Graph(files, pick.sample(_FOLDERS[2:4], pick.choice([0, 1, 1, 1, 2])), steps)


def _lay_out(graph, root):
    for folder in _FOLDERS:
        (root / folder).mkdir(parents=True)
    for path, content in graph.files.items():
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def _real_answers(graphs, folder):
    """For each seed and step: the fault, or the files that were mapped."""
    jobs = {seed: (f"C:/{folder.name}/{seed}", g.added, g.steps) for seed, g in graphs.items()}
    debug = "-all,err+module,warn+module,trace+loaddll"
    done = wine.run("-S", "-c", _CHILD, text=json.dumps(jobs), debug=debug)
    assert "@step" in done.stderr and "Traceback" not in done.stderr, done.stderr[-2000:]
    answers = {seed: [] for seed in graphs}
    for seed, log in re.findall(r"(?s)@step (\d+)\s(.*?)@end", done.stderr):
        log = log.replace("\\\\", "/")
        mapped = {p.lower() for p in re.findall(rf'Loaded L"C:/{folder.name}/{seed}/(.*?)"', log)}
        lacks = re.search(rf"No implementation for .* imported from .*/{seed}/", log)
        answer = "no library" if "@failed" in log else "no symbol" if lacks else sorted(mapped)
        answers[int(seed)].append(answer)
    # Wine may crash as it unloads a cycle. The graph gets one more try, in a process of its own.
    left = [seed for seed in graphs if len(answers[seed]) < len(graphs[seed].steps)]
    for seeds in filter(None, (left[:1], left[1:]) if len(graphs) > 1 else ()):
        answers |= _real_answers({seed: graphs[seed] for seed in seeds}, folder)
    return answers


def _simulated(graph, root, reader):
    target = discover(str(wine.windows_python()), reader, cwd=str(root))
    loader = target.platform.loader(target.tree, reader, target.system)
    process = loader.start(target.interpreter.path, {"PATH": str(root / "on path")})
    added = (*process.added_folders, *(str(root / folder) for folder in graph.added))
    process = replace(process, added_folders=added)
    for how, name in graph.steps:
        load = loader.open(
            process,
            str(root / name) if "/" in name else name,
            caller=None if how == "import" else process.executable,
            by_variable=how == "by path",
        )
        process = loader.after_failure(load)
        failures = set(map(type, load.failures))
        mapped = (Path(one.path) for one in load.new if one.path.startswith(str(root)))
        yield load, failures, sorted(str(path.relative_to(root)).lower() for path in mapped)


def compare(seeds):
    tally, disagreements, reader = Counter(), [], Reader()
    wine.windows_python()
    with tempfile.TemporaryDirectory(dir=wine.DRIVE) as scratch:
        for start in range(0, len(seeds), _BATCH):
            graphs = {seed: graph_for(seed) for seed in seeds[start : start + _BATCH]}
            for seed, graph in graphs.items():
                _lay_out(graph, Path(scratch, str(seed)))
            for seed, answers in _real_answers(graphs, Path(scratch)).items():
                ours = _simulated(graphs[seed], Path(scratch, str(seed)), reader)
                if found := _first_difference(answers, ours, tally):
                    disagreements.append(pprint.pformat((seed, *found, graphs[seed]), width=160))
    reader.close()
    return tally, disagreements


def _first_difference(answers, simulated, tally):
    for real, (load, failures, mapped) in zip_longest(answers, simulated):
        if real is None:
            tally["Wine crashes"] += 1
            return None
        outcome = real if isinstance(real, str) else "loads"
        tally["unknown" if load.verdict == "unknown" else outcome] += 1
        if load.verdict == "unknown":  # it depends on the order of the added folders
            return None
        kinds = {"no symbol" if kind is Unresolved else "no library" for kind in failures}
        if (outcome not in kinds) if kinds else real != mapped:
            return real, kinds or mapped
        if kinds:  # Wine keeps what it has loaded so far, which Windows would unload
            return None
    return None


def main(count, first=0):
    tally, disagreements = compare(range(first, first + count))
    print(*disagreements[:3], sep="\n\n")
    print(f"{count} graphs, {tally.total()} loads: {dict(tally.most_common())}")
    print(f"{len(disagreements)} disagreements")
    return bool(disagreements)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
