"""Small programs that would take gigabytes, or never end, if they were followed in full."""

import json
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import symcheck
from symcheck.programs import budget
from tests.programs.support import Project


def doubled(name, times):
    return f"{name} = {name} + {name}\n" * times


def nested(body, depth=6):
    """Return a comprehension that evaluates the body again and again, and keeps the results."""
    return f"r = range(30)\nkept = [{body} {'for _ in r ' * depth}]\n"


TEXT = "t = 'xy'\n" + doubled("t", 14)  # 32 KiB
LIST = "l = ['a']\n" + doubled("l", 10)
LONG_LIST = "l = ['a']\n" + doubled("l", 19)
DAG = "d = (1,)\n" + "d = (d, d)\n" * 80
TWIN = "e = (1,)\n" + "e = (e, e)\n" * 80
OVER_BUDGET = {
    "percent width": "'%9999999999d' % 1",
    "percent width after a key": "'%(name)9999999999d' % {'name': 1}",
    "percent width after a nested key": "'%((a))-09999999999d' % {'(a)': 1}",
    "percent precision": "'%.999999999f' % 1.5",
    "percent star": "'%*d' % (-9999999999, 1)",
    "percent bytes": "b'%9999999999d' % 1",
    "percent widths add up": "a = '%(a)999999d'\n" + doubled("a", 12) + "a % {'a': 1}",
    "percent repeats": TEXT + "a = '%(a)s'\n" + doubled("a", 13) + "a % {'a': [t, t, t, t, t]}",
    "format width": "'{:9999999999}'.format(1)",
    "format width in other digits": "'{:" + "\u0669" * 10 + "}'.format(1)",
    "format width from a field": "'{:{}{}}'.format(1, 99999, 99999)",
    "format repeats": TEXT + "a = '{0}'\n" + doubled("a", 14) + "a.format([t, t, t, t])",
    "f-string width": "n = 9999999999\nf'{1:>{n}}'",
    "replace": TEXT + "t.replace('', t)",
    "join": TEXT + "t.join(t)",
    "join of shared items": TEXT + "l = [t]\n" + doubled("l", 12) + "''.join(l)",
    "repr of shared items": TEXT + "l = [t]\n" + doubled("l", 12) + "repr(l)",
    "repr of repr": "a = '\\\\'\n" + "a = repr(a)\n" * 60,
    "text doubles": "a = 'a'\n" + doubled("a", 60),
    "text doubles in a loop": "a = 'a'\nfor _ in range(30):\n    a += a\n    a += a",
    "text doubles in calls": "def f(a): return a + a\n" + "f(" * 40 + "'a'" + ")" * 40,
    "path doubles": "import pathlib\np = pathlib.Path('a')\n" + "p = p / p\n" * 60,
    "integer squares": "n = 3\n" + "n = n * n\n" * 60,
    "list doubles": "a = [0]\n" + doubled("a", 60),
    "list extends itself": "a = [0]\n" + "a += a\n" * 60,
    "list takes itself as a slice": "a = [0]\n" + "a[:0] = a\n" * 60,
    "arguments double": "from functools import partial\nf = print\n"
    + LIST
    + "f = partial(f, *l)\n" * 200
    + nested("f()"),
    "nested comprehension": nested("0").replace("]", "if _ < 0]"),
    "copies of text": TEXT + nested("t.upper()"),
    "slices of text": TEXT + nested("t[1:]"),
    "splits": TEXT + nested("t.split('x')"),
    "copies of a list": LONG_LIST + nested("l.copy()"),
    "slices of a list": LONG_LIST + nested("l[:]"),
    "searches of a list": LONG_LIST + nested("'b' in l"),
    "zips": LIST + nested("zip(l, l, l)"),
    "products": "import itertools\n" + LIST + nested("itertools.product(*l[:999])"),
    "attribute names": TEXT + nested("getattr(unknown, t)"),
    "copies of the names": "".join(f"n{n} = 0\n" for n in range(2000)) + nested("dict(globals())"),
    "json": "import json\na = '[],'\n" + doubled("a", 13) + nested("json.loads('[[' + a + '1]]')"),
    "maps of maps": "from functools import partial\nf = len\nl = [1]\n"
    + "f = partial(map, f)\nl = [l, l, l, l]\n" * 30
    + "f(l)",
    "calls fan out": "def f0(): pass\n"
    + "".join(f"def f{n + 1}(): f{n}(), f{n}(), f{n}()\n" for n in range(25))
    + "f25()",
    "branches fan out": "def f0(): pass\n"
    + "".join(f"def f{n + 1}():\n    if u: f{n}()\n    else: f{n}()\n" for n in range(28))
    + "f28()",
    "shared handlers": DAG + "try: f()\nexcept d: pass",
    "shared kinds to suppress": DAG + "import contextlib\nwith contextlib.suppress(d): pass",
    "deep handlers": "d = ()\n" + "d = (d,)\n" * 3000 + "try: f()\nexcept d: pass",
    "exec of itself": "s = 'exec(s); exec(s)'\nexec(s)",
    "exec of much text": "s = '0,'\n" + doubled("s", 14) + "i = [0]\n" + nested("exec(s)"),
    "runs itself": "import runpy\n" + "runpy.run_path('main.py')\n" * 2,
    "glob": "import glob\nglob.glob('tree" + "/*/.." * 12 + "/*')",
    "path glob": "import pathlib\npathlib.Path('tree').glob('" + "*/../" * 12 + "none')",
    "walks": "import os\n" + nested("os.walk('tree')"),
    "long import path": "import sys\n" + "sys.path += sys.path\n" * 17 + "import a, b, c",
    "many failed loads": "import ctypes\ndef f():\n    try: ctypes.CDLL('libnone.so')\n"
    "    except OSError: pass\n" + nested("f()"),
    "many statements": "r = range(30)\n" + "[0 for a in r for b in r for c in r if a < 0]\n" * 99,
}
# Their large values are left unknown, which costs nothing.
NOT_COMPUTED = {
    "repetition": "'x' * 99999999999, [0] * 99999999999, 99999999999 * (1,), b'x' * 9999999999",
    "powers": "9 ** 9 ** 9, 1 << 99999999999, pow(9, 99999999999)",
    "padding": "'x'.ljust(99999999999), 'x'.zfill(99999999999), bytes(99999999999)",
    "ranges": "list(range(99999999999)), sorted(range(99999999999)), sum(range(99999999999))",
    "regex": "import re\nre.match('(a+)+$', '" + "a" * 80 + "b')",
    "wildcards": "import fnmatch\nfnmatch.fnmatch('" + "a" * 200 + "', '" + "*a" * 50 + "b')",
    "slow codec": f"'{''.join(map(chr, range(0x4E00, 0x8A00)))}'.encode('punycode')",
    "parents": "import pathlib\na = 'a/'\n" + doubled("a", 12) + "pathlib.Path(a).parents",
    "shared values": DAG + TWIN + "d == e, d in [e], {1: 2}.get(d), str(d), max(d, e), f'{d}'",
    "shared keys": DAG + "m = {}\nm[d] = 1\nm.pop(d)\nm.update([(d, 1)])\n[d].remove(d)",
    "shared names": DAG + "import sysconfig\nsysconfig.get_config_var(d)\nopen(d, d)",
    "a list in itself": "a = []\na.append(a)\nstr(a), a == a, a in a, sorted(a)",
    "stars double": "a = [0]\n" + "a = [*a, *a]\n" * 60,
    "a huge comprehension": nested("0"),
    "endless loops": "while True:\n    while True:\n        while True: pass",
}


def checked(shop, source):
    """Return the result from a child, which is killed if the budget fails to bound it."""
    for number in range(20):
        shop.write(f"tree/{number}/file", "")
    shop.write("main.py", source)

    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    # Both the clock and MemoryError are last resorts, which must not be what ends these.
    code = """import json, resource, symcheck
from symcheck.programs import budget, evaluator
budget._CPU_SECONDS = 1e9
evaluator._TOO_MUCH = budget.OverBudgetError, RecursionError
(result,) = symcheck.check("main.py").results
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(json.dumps([result.verdict, result.not_followed, peak]))"""
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, preexec_fn=confine, timeout=60
    )
    assert done.returncode == 0, done.stderr.decode()
    verdict, lines, kilobytes = json.loads(done.stdout)
    assert kilobytes < 400_000
    return verdict, lines


@pytest.mark.parametrize("name", OVER_BUDGET)
def test_past_the_budget_the_verdict_is_unknown(shop, name):
    verdict, lines = checked(shop, OVER_BUDGET[name])
    assert verdict == "unknown"
    assert any(line.startswith("main.py:") and "too much time or memory" in line for line in lines)


@pytest.mark.parametrize("name", NOT_COMPUTED)
def test_what_is_not_computed_leaves_the_verdict_alone(shop, name):
    assert checked(shop, NOT_COMPUTED[name]) == ("loads", [])


def test_the_line_is_named_and_later_faults_are_still_found(shop):
    project = Project(shop)
    project.bad("bad"), project.write("main.py", "x = 1\n'%9999999999d' % x\nimport bad\n")
    with ThreadPoolExecutor() as pool:
        (result,) = pool.submit(project.check).result().results
    assert result.verdict == "fails"
    assert [line.partition(": ")[0] for line in result.not_followed] == ["main.py:2"]


def test_the_clock_is_the_last_resort(shop, monkeypatch):
    shop.write("main.py", "import json\n" * 1000)
    monkeypatch.setattr(budget, "_CPU_SECONDS", -1)
    (result,) = symcheck.check("main.py").results
    assert result.verdict == "unknown"
    assert "too much time or memory" in result.not_followed[0]


ORDINARY = {
    "buffers": "sieve = [True] * 10_000_000\nprint('=' * 80, b'0' * 50_000_000 is None)",
    "a data set": "import glob, os\nfiles = sorted(glob.glob('data/*.jpg')) + os.listdir('data')\n"
    "names = [os.path.basename(f) for f in files]\nfor _ in os.walk('data'): pass",
    "a grid": "import itertools\nr = range(20)\nfor p in itertools.product(r, r, r, r): pass",
    "a large literal": f"blob = '{'x' * 300_000}'\nfor _ in range(30): blob.strip().encode()",
    "a table": f"t = {list(range(1900))}\nu = [n / len(t) for n in t if n + 1 not in t]",
    "long numbers": "'backup-20240101120000-%s' % 99999999999, '{:>12}'.format(99999999999)",
    "templates": f"a = '{'x' * 12_000}{{}}'\na.replace('{{}}', a), a.format(a), a + a",
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_program_stays_within_the_budget(shop, name):
    for number in range(3000 if "data" in name else 0):
        shop.write(f"data/{number}.jpg", "")
    assert Project(shop).judge(ORDINARY[name]).not_followed == ()


@pytest.mark.parametrize(
    "name",
    [
        "'./lib%0*d.so' % (3, 7)",
        "'./lib%(n)03d.so' % {'n': 7}",
        "'./{0[0]}{n:0{w}}.so'.format(['lib'], n=7, w=3)",
        "'./{.stem}{:03}.so'.format(pathlib.Path('lib.a'), 7)",
        "f'./lib{7:03}.so'.encode('utf-8')",
        "'0'.join(['./lib', '', 'x.so']).replace('x', '7')",
        "glob.glob('*/../lib0??.so')[0]",
        "next(iter(pathlib.Path('.').rglob('lib0*'))).resolve()",
    ],
)
def test_formatting_and_globs_give_pythons_result(shop, name):
    project = Project(shop)
    project.bad_library("lib007.so")
    project.judge(f"import ctypes, glob, pathlib\nctypes.CDLL({name})", "unresolved-symbol")
