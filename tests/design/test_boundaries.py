"""What import-linter cannot see: which names may stand where, and what is public."""

import dataclasses
import re
from pathlib import Path

import pytest

import symcheck
from symcheck.causes.cause import WHEEL_STAGES, Stage
from symcheck.diagnosis import registry
from symcheck.report import EnvironmentSummary
from tests.causes.support import calling

SOURCE = Path(symcheck.__file__).parent
HELP_PAGE = re.compile(r"^CAUSE = Cause\(.*?\"\"\",\n\)", re.MULTILINE | re.DOTALL)
LINUX = ("formats/elf/", "platforms/linux/")
OUR_OWN_PROCESS = ("host/", "cli/", "output/", "integrations/", "__main__.py")
PLACES = {
    r"\b(DT|PT|ST[BTV]|SH[TNF]|DF|EM|ET)_[A-Z]|is_musl|\.(rpath|runpath|soname)\b": (
        *LINUX,
        "logs/",
    ),
    r"[\"']LD_[A-Z]": (*LINUX, "logs/", "host/"),
    # In quotes, such a name is a row in what the evaluator knows of another process.
    r"(?<!\")(os\.uname|sys\.platform|platform\.machine\()": OUR_OWN_PROCESS,
    # These two make a target from what the user typed.
    r"(?<![\"`])os\.(getcwd|environ|getenv)": (
        *OUR_OWN_PROCESS,
        "targets/discovery.py",
        "targets/sysroot.py",
    ),
    # The cache has to know of each question that a check asks of the disk. The rest are not kept.
    r"(?<![\"`])os\.(l?stat|listdir|scandir|walk|readlink|path\.(get\w+|l?exists|is[dfl]\w+))\(": (
        *OUR_OWN_PROCESS,
        *(
            "packages/archive.py",
            "packages/repacking.py",
            "checks/patched_copies.py",
            "checks/watched/",
        ),
        *("formats/elf/lief_parser.py", "formats/elf/dwarf_parser.py"),  # they have a header's file
    ),
    r"(?<![=!]= )\"proven\"": ("diagnosis/engine.py", "report/types.py"),
}


@pytest.mark.parametrize("pattern", PLACES)
def test_names_stay_in_their_packages(pattern):
    users = [
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if re.search(pattern, HELP_PAGE.sub("", path.read_text()))
    ]
    assert users
    assert [user for user in users if not user.startswith(PLACES[pattern])] == []


@pytest.mark.parametrize("code", registry.CAUSES)
def test_the_registry_says_when_a_cause_is_due(code):
    cause, entry = registry.cause(code), registry.CAUSES[code]
    assert cause.code == code
    assert entry.sees_every_file == (Stage.FILE in cause.rules)
    assert Stage.ENVIRONMENT not in cause.rules or (entry.sees_every_file and not entry.system)
    assert entry.sees_every_wheel == any(stage in cause.rules for stage in WHEEL_STAGES)
    assert entry.sees_failures == bool(cause.rules.keys() - {Stage.FILE, *WHEEL_STAGES})


def test_every_cause_is_registered():
    files = {path.stem for path in SOURCE.glob("causes/*.py")} - {"__init__", "cause"}
    assert files == {entry.module.rpartition(".")[2] for entry in registry.CAUSES.values()}


@pytest.mark.parametrize("kind", [symcheck.Report, symcheck.Result, symcheck.Finding, symcheck.Fix])
def test_every_field_of_a_public_type_is_documented(kind):
    manual = (Path(__file__).parents[2] / "docs/json.md").read_text()
    assert [
        f.name for f in dataclasses.fields(kind) if not re.search(f'[`"]{f.name}[`"]', manual)
    ] == []


def test_a_report_made_of_the_public_types_can_be_printed():
    finding = symcheck.Finding("missing-link", "error", "likely", "m", fix=symcheck.Fix("link it"))
    result = symcheck.Result("a.so", "fails", findings=(finding,))
    text = str(symcheck.Report(EnvironmentSummary(), (result,)))
    assert text == "a.so: will not load\n\nerror[missing-link]: m (likely)\n  help: link it"


def test_the_library_hands_out_the_public_types(shop):
    report = symcheck.check(shop.library("ext.so", calling("omp_get_max_threads")))
    assert symcheck.Report(report.environment, report.results) == report
    fix = report.findings[0].fix
    assert symcheck.Fix(**dataclasses.asdict(fix)) == fix
    (finding, *_) = symcheck.explain("ImportError: /a/b.so: undefined symbol: cblas_dgemm").findings
    assert symcheck.Finding(**vars(finding)) == finding


def test_a_callers_own_kind_of_report_can_be_printed(shop):
    report = symcheck.check(shop.library("ext.so"))
    own = dataclasses.make_dataclass(
        "Own", [("job", int, 0)], bases=(symcheck.Report,), frozen=True
    )
    assert str(own(report.environment, report.results)) == str(report)
