"""Targets that read text: logs, compiler commands, symbol names and Python sources."""

import json
import os
from contextlib import suppress
from pathlib import Path

import symcheck
from symcheck import symbols
from symcheck.catalogue.ownership import outermost
from symcheck.formats.reader import Reader
from symcheck.programs.steps import Program
from symcheck.remedies.compiler.command import parse_line
from symcheck.remedies.compiler.rewrite import rewrite
from symcheck.simulation.scenario import Scenario
from symcheck.simulation.simulator import Simulator
from symcheck.targets.discovery import discover
from tests.logs.messages import MESSAGES


class TextTarget:
    def __init__(self, scratch):
        pass


class Log(TextTarget):
    def seeds(self):
        clues = "Python 3.6.15\ntorch==2.1.0+cu118\ng++ -shared a.o -o a.so -ltorch\n"
        return [(clues * (n % 2) + text).encode() for n, (text, *_) in enumerate(MESSAGES)]

    def run(self, data):
        with suppress(symcheck.InputError):
            report = symcheck.explain(data, text_only=True)
            assert str(report).replace("\n", "").isprintable()
            json.dumps(report.to_dict()).encode()


class Command(TextTarget):
    def seeds(self):
        return [
            b"g++ -std=c++11 a.cc b.o -o a.so -I $INC -L'/a b' -lm -Wl,-rpath,/x,-z,now",
            b'cd b && A=1 ccache nvcc -c -x cu a -Xcompiler "-g,-O" -D_GLIBCXX_USE_CXX11_ABI=1',
            b"env -u X clang++ -lfoo -Xlinker --as-needed @list `pwd`/a.o $(x) -stdlib=libc++ 2>&1",
        ]

    def run(self, data):
        with suppress(symcheck.InputError):
            command = parse_line(os.fsdecode(data))
            flags = ["-D_GLIBCXX_USE_CXX11_ABI=0"], ["-L/a", "-lb", "-Wl,-rpath,$ORIGIN"], ["-lm"]
            assert rewrite(command, *flags).shell.isprintable()
            assert isinstance((*command.sources, *command.objects, command.output), tuple)


class SymbolName(TextTarget):
    """Two names, a line each."""

    def seeds(self):
        return [
            b"_ZNK1a1b1cB5cxx11ERKSt6vectorIS1_IlSaIlEESaIS3_EEPKc\n_ZN1a1b1cEv",
            b"_ZN1a1fIJifEEEDTcl1gspfp_EEDpOT_\n_ZThn8_N1AcvT_IiEEv",
            b"_ZZ1fvENKUlT_E_clIiEEDaS_\n_Z1fIiENSt9enable_ifIXsrT_1vEvE4typeEPA3_M1AFivE",
            b"typeinfo for a::b<int, (char)1>\na::operator<<(std::string const&) const",
            b"__m_MOD_f\nf_",
        ]

    def run(self, data):
        first, _, second = os.fsdecode(data).partition("\n")
        for name in (first, second):
            assert len(symbols.demangle(name)) <= max(len(name), 16 << 20)
            for read in (symbols.readable, symbols.abi_neutral, symbols.string_abi, outermost):
                read(name)
            symbols.search_fragments(name)
        symbols.compare(first, second)


class PythonSource(TextTarget):
    """Any source is either checked or refused, as a script and as an installed module."""

    def __init__(self, scratch):
        self.folder = Path(scratch, "site-packages")
        self.folder.mkdir(exist_ok=True)
        self.target = discover(None, Reader(), cwd=str(self.folder))

    def seeds(self):
        return [
            b'"""a"""\nimport a.b, c as d\nfrom . import (e,  # f\n g)\ndef h():\n CDLL("libi")\n',
            b"import os, sys\ntry:\n sys.setdlopenflags(os.RTLD_GLOBAL)\nexcept OSError, e:\n pass",
            b"import ctypes as c\nclass A(c.CDLL):\n def f(s, *a, k=1): return [x for x in a]\n"
            b"for n in A('x').f(1, 2) or range(9):\n with open(f'{n!r:>3}') as t: c.CDLL(t).g",
            b"import importlib as i, pathlib as p\nx = {'a': (p.Path(__file__) / 'b').glob('*')}\n"
            b"while x.pop('a', 0): i.import_module('.%s' % x, __name__); exec('del x[0:1]', x)",
        ]

    def run(self, data):
        (self.folder / "sample.py").write_bytes(data)
        simulator = Simulator(self.target)
        for program in (Program(script="sample.py"), Program(module="sample")):
            with suppress(symcheck.InputError):
                assert len(simulator.prepare(Scenario(program=program)).gaps) < 10_000
