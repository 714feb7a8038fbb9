"""What is examined in the distributions that a program touches, beyond what it is seen to do."""

import pytest

import symcheck
from tests.causes.support import calling
from tests.programs.support import SUFFIX, extension
from tests.programs.test_running import diagnosed

# No analysis can tell which module this imports.
HIDDEN = "import codecs, importlib\nimportlib.import_module(codecs.decode('{}', 'rot13'))"


@pytest.fixture
def gear(project):
    """A package that imports its module `gear._late` in a way that cannot be followed."""
    project.install("gear/__init__.py", "from . import _core\n" + HIDDEN.format("trne._yngr"))
    project.good(f"{project.site}/gear/_core")
    return project.good(f"{project.site}/gear/_late")


def test_a_healthy_package_loads(project, gear):
    project.record("gear")
    project.judge("import gear")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "module-not-found"),
        (lambda path: path.write_bytes(b""), "corrupt-file"),
    ],
)
def test_a_file_that_is_not_seen_to_be_loaded(project, gear, damage, cause):
    project.record("gear")
    damage(gear)
    assert project.found("import gear") == ("unknown", ("warning", cause))
    assert project.really("main.py").returncode
    (command,) = project.check().findings[0].fix.commands
    assert "--force-reinstall" in command and "gear==1.0" in command


def test_an_intact_file_that_cannot_load(project, gear):
    project.bad(f"{project.site}/gear/_late")
    project.record("gear")
    assert project.found("import gear") == ("unknown", ("warning", "unresolved-symbol"))


def test_a_checkout_gets_the_same_verdict(project, gear):
    gear.parent.rename("gear")
    assert project.found("import gear") == ("loads",)
    project.bad("gear/_late")
    assert project.found("import gear") == ("unknown", ("warning", "unresolved-symbol"))


def test_another_size_is_only_a_reason_to_look(project, gear):
    project.record("gear")
    project.shop.run("strip", gear)
    project.judge("import gear")


@pytest.mark.parametrize("installer", ["conda", "rpm"])
def test_a_packagers_record_does_not_count(project, gear, installer):
    spare = project.good(f"{project.site}/gear/_spare")
    project.record("gear", installer=installer)
    spare.unlink()
    project.judge("import gear")


def test_an_optional_plugin_need_not_load(project, gear):
    project.good_library("libdriver.so")
    extension(project.shop, f"{project.site}/gear/_gpu", calling("first"), "-L.", "-ldriver")
    project.record("gear")
    project.judge("import gear")


def test_a_package_that_is_not_touched_is_not_examined(project, gear):
    project.record("gear")
    gear.unlink()
    project.judge("import json")


def test_the_files_of_a_requirement(project, gear):
    project.record("gear")
    project.install("front/__init__.py")
    project.record("front", "1.0", "gear")
    gear.unlink()
    assert project.found("import front") == ("unknown", ("warning", "module-not-found"))


@pytest.mark.parametrize(
    ("requirement", "cause"),
    [("absent>=2", "module-not-found"), ("core>=2", "dependency-version")],
)
def test_an_unmet_requirement(project, requirement, cause):
    project.install("front/__init__.py")
    project.record("front", "1.0", requirement)
    project.record("core")
    assert project.found("import front") == ("unknown", ("warning", cause))
    for report in (project.check(), symcheck.check_environment(python=project.env.python)):
        (finding,) = report.findings
        assert finding.cause == cause and finding.fix.commands[0].endswith(f" '{requirement}'")


@pytest.mark.parametrize(
    "requirement",
    [
        "core>=1",
        "absent; python_version < '3'",
        "absent; extra == 'gpu'",
        "opencv-python",
        "unrecorded",
        "not a requirement!",
    ],
)
def test_a_requirement_that_is_met_or_does_not_apply(project, requirement):
    project.install("front/__init__.py")
    project.install("unrecorded.py")
    project.record("front", "1.0", requirement)
    project.record("core")
    project.record("opencv-contrib-python-headless")
    project.judge("import front")


def test_a_missing_requirement_that_is_imported_is_one_error_with_its_command(project):
    project.install("front/__init__.py", "import yaml")
    project.record("front", "1.0", "PyYAML>=5")
    (finding,) = project.judge("import front", "module-not-found").findings
    assert finding.fix.commands[0].endswith(" 'pyyaml>=5'")


def test_two_distributions_in_one_folder(project):
    project.install("cv/__init__.py", "from .cv import *\nimport cv\ncv.pipeline")
    old = project.good(f"{project.site}/cv/cv")
    project.record("cv-contrib", "4.5", folder="cv")
    old.rename(aside := project.shop.root / "aside")
    extension(project.shop, f"{project.site}/cv/cv", suffix=".abi3.so")
    project.record("cv-plain", "4.6", folder="cv")
    aside.rename(old)
    assert project.found("import cv") == ("unknown", ("warning", "package-conflict"))
    assert diagnosed(project, "import cv") == ("unknown", [("warning", "package-conflict")])
    for report in (
        symcheck.check_environment(python=project.env.python),
        symcheck.explain(project.really("main.py").stderr, python=project.env.python),
    ):
        assert [finding.cause for finding in report.findings] == ["package-conflict"]


def test_a_folder_of_stubs_in_place_of_a_lost_module(project):
    project.install("shape/__init__.py", "from shape._core import Point")
    project.install("shape/_core/__init__.pyi")
    project.install(f"shape/_core{SUFFIX}")
    project.record("shape")
    (project.env.site / f"shape/_core{SUFFIX}").unlink()
    (finding,) = project.judge("import shape", "module-not-found").findings
    assert "`shape._core`" in finding.message and "shape==1.0" in finding.fix.commands[0]


def test_a_folder_of_stubs_for_a_submodule_that_compiled_code_makes(project):
    start = 'PyModule_AddIntConstant(PyImport_AddModule("shape.parts"), "EDGE", 1)'
    extension(project.shop, f"{project.site}/shape/_core", start=start)
    project.install("shape/__init__.py", "from . import _core\nfrom .parts import EDGE")
    project.install("shape/parts/__init__.pyi")
    project.record("shape")
    project.judge("import shape")


def test_libraries_of_a_requirement_that_are_found_through_its_metadata(project):
    folder = f"{project.site}/kernel_libs"
    project.shop.library(f"{folder}/libBase.so", "int base;", "-Wl,-soname,libBase.so")
    flags = f"-L{folder}", "-Wl,--no-as-needed", "-lBase"
    project.shop.library(f"{folder}/libTop.so", "", "-Wl,-soname,libTop.so", *flags)
    extension(project.shop, f"{project.site}/shape/_core", "", *flags, "-lTop")
    source = """
        import ctypes, importlib.metadata
        paths = {one.stem: str(one.locate()) for one in importlib.metadata.files("kernel-libs")}
        for name in reversed(["libTop", "libBase"]):
            ctypes.CDLL(paths[name], ctypes.RTLD_GLOBAL)
        from . import _core
    """
    project.install("shape/__init__.py", source)
    project.record("kernel-libs", folder="kernel_libs")
    project.record("shape", "1.0", "kernel-libs")
    verdict, *faults = project.found("import shape")
    assert (project.really("main.py").returncode, verdict != "fails", faults) == (0, True, [])


def test_one_fault_of_many_modules_is_one_finding(project):
    project.record("numpy", "2.1.0")
    texts = 'const char *texts[] = {"numpy.core._multiarray_umath", "module compiled against ABI version"};'  # noqa: E501
    for name in "abc":
        source = texts + "void *get(void) { return PyCapsule_GetPointer(0, 0); }"
        extension(project.shop, f"{project.site}/frames/{name}", source)
    project.install("frames/__init__.py", "from . import a, b, c")
    project.record("frames")
    assert project.found("import frames") == ("fails", ("error", "numpy-abi"))


@pytest.mark.parametrize(("kind", "verdict"), [("ImportError", "fails"), ("ValueError", "loads")])
def test_cythons_size_check_raises_no_import_error(project, kind, verdict):
    project.record("numpy", "2.1.0")
    source = """const char *texts[] = {"numpy.core.multiarray failed to import",
        "%s.%s size changed, may indicate binary incompatibility"};
        void *get(void) { return PyCapsule_GetPointer(0, 0); }"""
    extension(project.shop, f"{project.site}/fast", source)
    assert project.found(f"try:\n    import fast\nexcept {kind}:\n    pass")[0] == verdict


def test_a_lost_source_in_a_package_that_may_make_modules(project):
    project.install("gear/__init__.py", "import sys\nsys.modules['cog'] = sys\nimport gear.core")
    lost = project.install("gear/core.py")
    project.record("gear")
    lost.unlink()
    (finding,) = project.judge("import gear", "module-not-found").findings
    assert "gear==1.0" in finding.fix.commands[0]


@pytest.mark.parametrize(
    ("own", "is_first"), [("libtree-1a2b3c4d.so", True), ("libbush.so", False)]
)
def test_a_lost_library_whose_package_then_asks_for_the_systems(project, own, is_first):
    project.install("grove/__init__.py", "import ctypes\nctypes.CDLL('libtree_c.so')")
    lost = project.good_library(f"{project.site}/grove/{own}")
    project.record("grove")
    lost.unlink()
    project.write("main.py", "import grove")
    assert ("grove==1.0" in str(project.check().findings[0].fix.commands)) == is_first


def test_each_missing_module_has_a_finding(project):
    project.judge("import absent\nimport lacking", "module-not-found", "module-not-found")


def test_a_standard_module_that_compiled_code_may_import(project, gear, monkeypatch):
    project.record("gear")
    project.bad("first/zlib")
    monkeypatch.setenv("PYTHONPATH", "first")
    assert project.found("import gear") == ("unknown", ("warning", "unresolved-symbol"))
    assert project.found("import json") == ("loads",)
