"""python-abi, unicode-width, module-init and numpy-abi."""

import subprocess
import sys

import pytest

import symcheck
from tests.causes.support import assert_loads, calling, defining, diagnose, paste, text_of
from tests.toolchain import other_python
from tests.wheels.building import pack

MODULE = """
#include <Python.h>
static struct PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "m", 0, -1}};
{} {}(void) {{ return PyModule_Create(&definition); }}
"""


def module(shop, name, function, declared="PyMODINIT_FUNC", *flags, compiler="gcc"):
    include = symcheck.flags("python").compile_flags
    return shop.library(
        name, MODULE.format(declared, function), *include, *flags, compiler=compiler
    )


@pytest.mark.parametrize(
    ("symbol", "words"),
    [
        ("_PyGen_Send", "went in 3.10"),
        ("_Py_NegativeRefcount", "debug build"),
        ("_Py_MergeZeroLocalRefcount", "free-threaded"),
        ("PyFPE_dummy", "fpectl"),
        ("PyString_FromString", "Python 2"),
        ("PyUnicodeUCS2_FromString", "Python 2"),
        ("PyUnicode_NO_LONGER_A_MACRO", "another Python"),
    ],
)
def test_c_api_of_another_build(shop, symbol, words):
    assert words in text_of(diagnose(shop.library("ext.so", calling(symbol)), "python-abi"))


def test_c_api_of_a_later_python(shop):
    path = shop.library("ext.so", calling("PyType_GetName"))
    finding = diagnose(path, "python-abi", python=other_python("3.8"))
    assert "came in Python 3.11" in text_of(finding)
    assert " install 3.1" in finding.fix.alternatives[0].commands[0]


def test_own_function_that_only_looks_like_the_c_api(shop):
    diagnose(
        shop.library("ext.so", defining("PyMesh_New") + calling("PyMesh_Free")),
        "missing-definition",
    )


def test_tagged_for_another_python(shop):
    path = module(shop, "m.cpython-39-x86_64-linux-gnu.so", "PyInit_m")
    (result,) = symcheck.check(path, verify=True).results
    assert (result.verdict, result.findings[0].cause) == ("fails", "python-abi")
    assert result.verified == ("fails", result.loader_error, True)


def test_a_tag_means_nothing_to_a_plain_library(shop):
    assert_loads(shop.library("ops.cpython-39-x86_64-linux-gnu.so", defining("f")))


def test_python_2_module(shop):
    path = shop.library("m.so", defining("initm"))
    assert "Python 2" in diagnose(path, "python-abi", as_module=True).message


def test_linked_to_another_libpython(shop):
    other = shop.library("libpython3.4m.so.1.0", "", "-Wl,-soname,libpython3.4m.so.1.0")
    path = shop.library("ext.so", "", "-Wl,--no-as-needed", other)
    assert "Python 3.4" in diagnose(path, "python-abi").message


def test_unicode_width_on_python_2(shop):
    python = other_python("2.7")
    wide = shop.run(python, "-c", "import sys; print(sys.maxunicode)").strip() != "65535"
    ours, other = ("UCS4", "UCS2") if wide else ("UCS2", "UCS4")
    assert_loads(shop.library("ext.so", calling(f"PyUnicode{ours}_FromString")), python=python)
    path = shop.library("ext.so", calling(f"PyUnicode{other}_FromString"))
    finding = diagnose(path, "unicode-width", python=python)
    assert finding.confidence == "proven"
    assert f"built for a {other} Python" in finding.message


def test_wide_extension_where_the_api_is_narrow(shop):
    narrow = shop.library("libnarrow.so", defining("PyUnicodeUCS2_FromString"))
    path = shop.library("ext.so", calling("PyUnicodeUCS4_FromString"), "-Wl,--no-as-needed", narrow)
    fix = diagnose(path, "unicode-width").fix
    assert "`cp27m`" in fix.summary
    assert "--enable-unicode=ucs4" in fix.alternatives[0].commands[0]


@pytest.mark.parametrize("name", ["libm.so", "m_.abi3.so"])
def test_init_function_of_another_name(shop, monkeypatch, name):
    path = module(shop, f"pkg/{name}", "PyInit_m")
    paste(diagnose(path, "module-init", as_module=True).fix.commands, monkeypatch)
    assert_loads(next(path.parent.glob("m.*")), as_module=True)


def test_init_function_with_cxx_linkage(shop):
    path = module(shop, "m.so", "PyInit_m", "PyObject *", compiler="g++")
    assert "C++ linkage" in diagnose(path, "module-init", as_module=True).message


def test_hidden_init_function(shop):
    path = module(shop, "m.so", "PyInit_m", "PyObject *", "-fvisibility=hidden")
    assert "not exported" in diagnose(path, "module-init", as_module=True).message


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("m.so", "PyInit_m"),
        ("pkg/__init__.so", "PyInit_pkg"),
        ("é.so", "PyInitU_9ca"),
        ("libm.so.1", "PyInit_m"),
    ],
)
def test_init_functions_that_are_right(shop, name, function):
    assert symcheck.check(module(shop, name, function)).findings == []


@pytest.mark.parametrize(
    ("numpy", "strings", "severity"),
    [
        ("2.1.0", ["numpy.core._multiarray_umath", "module compiled against ABI version"], "error"),
        ("2.1.0", ["numpy.core.multiarray"], "warning"),
        ("2.1.0", ["numpy._core._multiarray_umath", "numpy.core._multiarray_umath"], None),
        ("1.26.4", ["numpy.core._multiarray_umath", "module compiled against ABI version"], None),
    ],
    ids=["NumPy 1's header", "old pybind11", "NumPy 2's header", "NumPy 1 installed"],
)
def test_numpy_table(shop, numpy, strings, severity):
    """A miniature of what import_array() leaves; tests/real has the real thing."""
    venv = shop.environment()
    venv.register("numpy", numpy)
    texts = ", ".join(f'"{text}"' for text in [*strings, "_ARRAY_API"])
    path = shop.library(
        "ext.so", f"const char *texts[] = {{{texts}}};" + calling("PyCapsule_GetPointer")
    )
    found = [(f.cause, f.severity) for f in symcheck.check(path, venv.python).findings]
    assert found == ([("numpy-abi", severity)] if severity else [])


@pytest.mark.parametrize(("core", "causes"), [("core", ["numpy-abi"]), ("_core", [])])
def test_cythons_check_of_the_dtypes_size(shop, core, causes):
    venv = shop.environment()
    venv.register("numpy", "2.1.0")
    texts = f"""const char *texts[] = {{"numpy.{core}.multiarray failed to import",
        "%s.%s size changed, may indicate binary incompatibility"}};"""
    path = shop.library("ext.so", texts + calling("PyImport_ImportModule"))
    assert [finding.cause for finding in symcheck.check(path, venv.python).findings] == causes


API_CHECK = """int PyErr_Format(), PyImport_ImportModule(), version; void *error;
int start(void) {
    PyImport_ImportModule("numpy.core._multiarray_umath");
    return PyErr_Format(error, "module compiled against API version 0x%x", 0xf, version); }
"""
REFUSAL = 'const char *text = "numpy.core.multiarray failed to import";'
CYTHON = 'const char *text = "%s.%s size changed, may indicate binary incompatibility";'
SIZE_CHECK = (
    CYTHON
    + """int import_type(), PyImport_ImportModule(); void *numpy;
int start(void) {
    PyImport_ImportModule("numpy");
    import_type(numpy, "numpy", "dtype", 96, 2);
    return import_type(numpy, "numpy", "ndarray", 88, 2); }
"""
)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("source", "numpy", "wanted"),
    [
        (API_CHECK + REFUSAL, "1.21.6", "numpy>=1.22,<2"),
        (API_CHECK + REFUSAL, "1.22.0", None),
        (API_CHECK, "1.21.6", None),
        (API_CHECK + CYTHON, "1.21.6", "numpy>=1.22,<2"),
        (SIZE_CHECK, "1.19.5", "numpy>=1.20,<2"),
        (SIZE_CHECK, "1.20.0", None),
    ],
    ids=["older API", "same API", "failure handled", "compressed", "smaller array", "same array"],
)
def test_a_module_for_a_later_numpy(shop, source, numpy, wanted, level):
    venv = shop.environment()
    venv.register("numpy", numpy)
    shop.library("libglue.so", defining("PyErr_Format", "import_type"))
    flags = ("-Wl,--no-as-needed", "-L.", "-lglue", "-Wl,-rpath,$ORIGIN")
    (result,) = symcheck.check(shop.library("ext.so", source, level, *flags), venv.python).results
    assert result.verdict == ("fails" if wanted else "loads")
    assert [wanted in f.fix.commands[0] for f in result.findings] == [True] * bool(wanted)


def test_a_wheel_for_a_later_numpy_1_that_also_admits_numpy_2(shop):
    venv = shop.environment()
    venv.register("numpy", "1.19.5")
    source = API_CHECK + REFUSAL + 'const char *abi = "module compiled against ABI version";'
    wheel = pack(shop, {"demo/ext.so": shop.library("ext.so", source)}, requires=["numpy"])
    causes = {finding.cause for finding in symcheck.check(wheel, venv.python).findings}
    assert causes >= {"numpy-abi", "loose-requirement"}


def test_modules_for_two_later_numpys_get_one_install(shop):
    venv = shop.environment()
    venv.register("numpy", "1.19.5")
    shop.library("libglue.so", defining("PyErr_Format", "import_type"))
    flags = ("-Wl,--no-as-needed", "-L.", "-lglue", "-Wl,-rpath,$ORIGIN")
    paths = [
        shop.library("a.so", SIZE_CHECK, *flags),
        shop.library("b.so", API_CHECK + REFUSAL, *flags),
    ]
    first, second = (one.fix.commands for one in symcheck.check(paths, venv.python).findings)
    assert first == second and first[0].endswith(" 'numpy>=1.22,<2'")


def test_numpys_table_in_a_linked_library(shop):
    venv = shop.environment()
    venv.register("numpy", "2.1.0")
    texts = """const char *texts[] = {"numpy.core._multiarray_umath",
        "module compiled against ABI version"};"""
    shop.library("libglue.so", texts + calling("PyCapsule_GetPointer"))
    flags = ("-Wl,--no-as-needed", "-L.", "-lglue", "-Wl,-rpath,$ORIGIN")
    path = shop.library("ext.so", calling("PyImport_ImportModule"), *flags)
    assert [f.cause for f in symcheck.check(path, venv.python).findings] == ["numpy-abi"]


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="this Python takes such modules")
@pytest.mark.parametrize("name", ["m.abi3t.so", "m.abi3.so"])
def test_a_module_for_the_stable_abi_of_python_3_15(shop, name):
    path = shop.library(name, "void *PyModExport_m(void) { return 0; }")
    assert subprocess.run([sys.executable, "-c", "import m"], capture_output=True).returncode
    (finding,) = symcheck.check(path, sys.executable).findings
    assert finding.cause == "python-abi" and "3.15" in finding.message


def test_python_flags_build_a_module(shop):
    assert_loads(module(shop, "m.so", "PyInit_m"), python=sys.executable, as_module=True)
