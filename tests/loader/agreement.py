"""Compares the simulation with a real loader on random graphs.

`python -m tests.loader.agreement [--platform NAME] [--first SEED] COUNT` prints the tally.
"""

import argparse
import contextlib
import pprint
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.formats.writer import NODEFLIB
from tests.loader import oracle
from tests.loader.graphs import Generator

_OUTCOMES = "undefined symbol|symbol not found|version `|TLS|cannot open|Error loading"


def compare(programs, platform, folder, seeds, reader=None, **options):
    """How often each outcome came up, and a description of each disagreement."""
    tally, disagreements = Counter(), []
    for seed in seeds:
        place = Path(folder, str(seed))
        place.mkdir()
        with contextlib.chdir(place):
            rig = oracle.Rig(programs, platform, reader)
            graph = Generator(
                seed, place, musl=platform.compiler == oracle.MUSL.compiler, **options
            ).graph()
            rig.lay_out(graph.files)
            real, simulated = rig.answers(graph.steps, graph.host, graph.variables)
        if any(getattr(file, "flags", 0) & NODEFLIB for file in graph.files.values()):
            real, simulated = _without_errno(real), _without_errno(simulated)
        if simulated[-1].verdict == "unknown":
            tally["unknown"] += 1
            real, simulated = real[: len(simulated) - 1], simulated[:-1]
        tally.update(map(_outcome, real))
        if real != simulated:
            details = {"seed": seed, "real": real, "simulated": simulated, **graph._asdict()}
            disagreements.append(pprint.pformat(details, width=200, sort_dicts=False))
        for each in {place, rig.disk}:
            shutil.rmtree(each)
    return tally, disagreements


def _without_errno(answers):
    """A search with nowhere to look ends its message with whatever errno was left over."""
    return [
        answer._replace(error=answer.error and re.sub("(object file): .*", r"\1", answer.error))
        for answer in answers
    ]


def _outcome(answer):
    found = answer.verdict == "fails" and re.search(_OUTCOMES, answer.error or "")
    return found[0].strip(" `") if found else answer.verdict


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--platform", choices=("glibc", "musl", "aarch64", "i686"), default="glibc")
    options = parser.parse_args()
    platform = getattr(oracle, options.platform.upper())
    seeds = range(options.first, options.first + options.count)
    with tempfile.TemporaryDirectory() as folder:
        tally, disagreements = compare(oracle.Programs(folder), platform, folder, seeds)
    print(*disagreements[:3], sep="\n\n")
    print(f"{len(seeds)} graphs, {tally.total()} answers: {dict(tally.most_common())}")
    print(f"{len(disagreements)} disagreements")
    return bool(disagreements)


if __name__ == "__main__":
    sys.exit(main())
