"""What import-linter cannot see: which names may stand where, and what is public."""

import ast
import dataclasses
import re
from pathlib import Path

import pytest

import symcheck
from symcheck.diagnosis import registry
from symcheck.report.types import EnvironmentSummary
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
            "checks/repair/patched_copies.py",
            "checks/builds/",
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


def calls_in(source):
    """Yield the name and the keywords of each call."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
            yield name, {keyword.arg for keyword in node.keywords}


def judges(source):
    """Whether the code makes a result, or changes a verdict or the severity of a finding."""
    return any(
        name in ("Result", "Verification", "__setattr__")
        or (name == "replace" and bool(keywords & {"verdict", "severity"}))
        for name, keywords in calls_in(source)
    )


@pytest.mark.parametrize(
    "source",
    ['Result(path, "loads")', "replace(r, verdict=v)", "dataclasses.replace(f, severity=s)"],
)
def test_a_judgement_is_recognised(source):
    assert judges(source)


def test_only_judging_sets_a_verdict_or_changes_a_severity():
    paths = [path.relative_to(SOURCE) for path in SOURCE.rglob("*.py") if judges(path.read_text())]
    assert {path.parts[0] for path in paths} == {"judging"}


def test_only_the_engine_makes_findings():
    makers = [p for p in SOURCE.rglob("*.py") if "Finding" in dict(calls_in(p.read_text()))]
    assert makers == [SOURCE / "diagnosis/engine.py"]


def test_no_code_outside_the_causes_spells_a_causes_code():
    spelling = re.compile(
        rf'(?<!= )"({"|".join(registry.CAUSES)})"|[=!]= "({"|".join(registry.CAUSES)})"'
    )
    users = {p.relative_to(SOURCE) for p in SOURCE.rglob("*.py") if spelling.search(p.read_text())}
    # `symbols/difference.py` has a kind of difference that is named as the cause is.
    others = {path.as_posix() for path in users if path.parts[0] != "causes"}
    assert others == {"diagnosis/registry.py", "symbols/difference.py"}


def test_every_cause_is_registered():
    files = {path.stem for path in SOURCE.glob("causes/*.py")} - {"__init__", "cause"}
    assert files == {registry.cause(code).code.replace("-", "_") for code in registry.CAUSES}


@pytest.mark.parametrize("code", registry.CAUSES)
def test_every_rule_is_asked(code):
    """A rule is in one of the lists, is registered for logs, or is named by a check or a rule."""
    name, cause = code.replace("-", "_"), registry.cause(code)
    source = (SOURCE / f"causes/{name}.py").read_text()
    rules = re.findall(r"(?ms)^def ([a-z]\w*)\([^)]*\) -> Iterator\[Explanation\]", source)
    askers = "".join(
        p.read_text() for top in ("diagnosis", "checks") for p in (SOURCE / top).rglob("*.py")
    )
    for_logs = {rule.__name__ for own in cause.log_rules.values() for rule in own}
    assert rules
    assert [
        rule
        for rule in rules
        if rule not in for_logs and not re.search(rf"\b{name}(\.| import ){rule}\b", askers)
    ] == []


@pytest.mark.parametrize("kind", [symcheck.Report, symcheck.Result, symcheck.Finding, symcheck.Fix])
def test_every_field_of_a_public_type_is_documented(kind):
    manual = (Path(__file__).parents[2] / "docs/json.md").read_text()
    assert [
        f.name
        for f in dataclasses.fields(kind)
        if f.repr and not re.search(f'[`"]{f.name}[`"]', manual)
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
