import pytest

from symcheck.catalogue.queries import Catalogue
from symcheck.context.log_case import LogCase
from symcheck.diagnosis.logs import diagnose_logged
from symcheck.logs.kinds import Dialect, ErrorKind
from symcheck.logs.model import Clues, LoggedError
from tests.causes.in_logs.support import (
    NEW_STRING,
    OLD_STRING,
    SITE,
    TF_ATTR,
    TF_CLASS,
    TORCH_FAIL,
    explained,
    first,
    fixes_of,
    not_found,
    undefined,
)

WHEEL = f"{SITE}/warp/_C.so"
TORCH_CUDA = f"{SITE}/torch/lib/libtorch_cuda.so"
GONE_FROM_TORCH = "_ZN2at19UndefinedTensorImpl10_singletonE"
GROWN = "ValueError: grid.Cell size changed, may indicate binary incompatibility"
QT = 'Could not load the Qt platform plugin "xcb" in "{}" even though it was found.'
NO_MODULE = 'File "{}", line 1\n  import warp._core\nImportError: No module named warp._core'
SIZES = "ValueError: numpy.{} size changed, may indicate binary incompatibility. Expected {} from C header, got {} from PyObject"  # noqa: E501
NCCL_RIVALS = "nvidia-nccl-cu11==2.19.3\nnvidia-nccl-cu12==2.21.5\n"

# The first cause, whether the text points to it alone, and the log.
LOGS = [
    ("missing-link", True, undefined(TF_CLASS)),
    ("missing-link", True, undefined("GOMP_barrier")),
    ("missing-link", True, undefined("_ZSt4cerr")),
    ("missing-link", False, undefined("sqlite3_step")),
    ("missing-link", False, undefined("timer_settime")),
    ("missing-link", False, undefined("cudnnDestroy")),
    ("missing-link", False, undefined("PyList_New", WHEEL)),
    ("missing-link", False, "warp.cc:(.text+0x1c): undefined reference to `grid::warp(int)'"),
    ("missing-link", True, "/usr/bin/ld: cannot find -ltensorflow_framework"),
    ("cxx11-abi", True, "torch==2.4.1\n" + undefined(TORCH_FAIL + NEW_STRING)),
    ("cxx11-abi", True, "torch==2.8.0\n" + undefined(TORCH_FAIL + OLD_STRING)),
    ("cxx11-abi", False, undefined("_ZN4grid4loadE" + NEW_STRING)),
    ("cxx11-abi", False, undefined("_ZNK10tensorflow6Status8ToStringEv")),
    ("framework-version", True, "torch==2.4.1\n" + undefined(GONE_FROM_TORCH)),
    ("framework-version", False, undefined(GONE_FROM_TORCH)),
    ("framework-version", False, undefined("_ZN3c1011NotInAnyYet3runEv", WHEEL)),
    ("framework-version", False, not_found("libtorch_cuda_cpp.so")),
    ("framework-version", True, "RuntimeError: operator torchaudio::lfilter does not exist"),
    ("signature-mismatch", False, "tensorflow==2.4.0\n" + undefined("tsl::F(std::string_view)")),
    ("missing-definition", True, undefined("tensorflow::functor::Warp<Eigen::GpuDevice>::Run()")),
    ("missing-definition", True, undefined("__cudaRegisterLinkedBinary_7_warp_cu")),
    ("missing-definition", False, undefined("_ZTV4Grid")),
    ("missing-definition", False, undefined("warp_forward")),
    ("missing-definition", False, undefined("__grid_MOD_step")),
    ("extern-c", True, undefined("_Z12sqlite3_stepP12sqlite3_stmt")),
    ("extern-c", False, "AttributeError: ./libwarp.so: undefined symbol: warp_forward"),
    ("unicode-width", True, undefined("PyUnicodeUCS2_Compare")),
    ("python-abi", True, undefined("PyUnicodeUCS2_Compare", WHEEL)),
    ("python-abi", True, undefined("PyUnicode_AsUnicode", WHEEL)),
    ("python-abi", True, "Python 3.12.1\n" + not_found("libpython3.9.so.1.0")),
    ("python-abi", False, "ModuleNotFoundError: No module named 'warp._C'"),
    ("libstdcxx-version", False, undefined("_ZNSt6thread6_StateD2Ev")),
    ("libstdcxx-version", True, "/lib64/libstdc++.so.6: version `CXXABI_1.3.13' not found"),
    ("glibc-version", True, "/lib64/libm.so.6: version `GLIBC_2.38' not found"),
    ("glibc-version", False, undefined("memfd_create")),
    ("libc-mismatch", True, "Error relocating warp.so: __printf_chk: symbol not found"),
    ("libc-mismatch", True, not_found("libc.musl-x86_64.so.1")),
    ("cudnn-version", True, undefined("cudnnCreateRNNDescriptor")),
    ("cudnn-version", False, not_found("libcudnn.so.7")),
    ("cudnn-version", True, "Loaded runtime CuDNN library: 7102 but source was compiled with 7605"),
    ("library-unreachable", False, "nvidia-cudnn-cu12==8.9.2.26\n" + not_found("libcudnn.so.8")),
    ("library-unreachable", True, not_found("libtorch_cpu.so")),
    ("library-unreachable", False, not_found("libgrid.so")),
    ("library-unreachable", False, "CUDA 12.4\n" + not_found("libcublas.so.12")),
    ("library-not-found", False, "CUDA 11.8\n" + not_found("libcublas.so.12")),
    ("library-not-found", True, not_found("libXext.so.6")),
    ("library-not-found", True, not_found("libcuda.so.1")),
    ("library-not-found", False, "DLL load failed: The specified module could not be found."),
    ("library-shadowed", False, undefined("ncclCommSplit", TORCH_CUDA)),
    ("library-shadowed", False, undefined("_ZdlPv, version Grid_2", WHEEL)),
    ("library-shadowed", False, undefined("grid_open", "/usr/lib64/libwarp.so.3")),
    ("library-shadowed", False, undefined(TORCH_FAIL + OLD_STRING, TORCH_CUDA)),
    ("package-conflict", True, NCCL_RIVALS + undefined("ncclCommSplit", TORCH_CUDA)),
    ("dependency-version", False, undefined("_ZN4absl12lts_202301255Mutex4LockEv")),
    ("dependency-version", False, "Cannot mix incompatible Qt library (5.9.1) with this library"),
    ("dependency-version", False, GROWN),
    ("module-init", False, "dynamic module does not define module export function (PyInit_warp)"),
    ("numpy-abi", True, "AttributeError: _ARRAY_API not found"),
    ("static-tls", True, "/opt/libjemalloc.so.2: cannot allocate memory in static TLS block"),
    ("executable-stack", True, "libwarp.so: cannot enable executable stack"),
    ("wrong-architecture", True, "build/warp.so: wrong ELF class: ELFCLASS32"),
    ("wrong-architecture", False, "/var/task/warp.so: invalid ELF header"),
    ("corrupt-file", True, "ImportError: build/warp.so: file too short"),
    ("corrupt-file", False, "libwarp.so: ELF load command address/offset not page-aligned"),
    ("corrupt-file", True, "libwarp.so: ELF load command address/offset not properly aligned"),
    ("corrupt-file", True, "libwarp.so: shared object cannot be dlopen()ed"),
    ("page-size", True, "libwarp.so: ELF load command alignment not page-aligned"),
    ("load-forbidden", False, "/tmp/warp.so: failed to map segment from shared object"),
    ("load-forbidden", True, "libwarp.so: cannot open shared object file: Permission denied"),
    ("cpu-level", False, "Illegal instruction (core dumped)"),
    ("cpu-level", True, "libwarp.so: CPU ISA level is lower than required"),
    ("glibc-version", True, "ImportError: /lib64/libm.so.6: version `GLIBC_2.38'"),
    ("symbol-clash", True, 'ImportError: generic_type: type "Cell" is already registered!'),
    ("duplicate-runtime", True, "Initializing libomp.so, but found libomp.so already initialized"),
    ("duplicate-runtime", True, QT.format(f"{SITE}/cv2/qt/plugins")),
    ("library-not-found", False, QT.format(f"{SITE}/PyQt5/Qt5/plugins")),
    ("library-not-found", False, QT.format("")),
    ("library-not-found", False, "ImportError: Unable to find warp shared library"),
    ("library-not-found", False, "AttributeError: /usr/bin/python3: undefined symbol: warp_new"),
    ("dependency-version", False, "AttributeError: /opt/libwarp.so.2: undefined symbol: warp_new"),
    ("dependency-version", False, undefined("sqlite3_serialize", WHEEL)),
    ("module-not-found", True, "ModuleNotFoundError: No module named '_ssl'"),
    ("module-not-found", False, NO_MODULE.format(f"{SITE}/other/__init__.py")),
    ("module-shadowed", False, NO_MODULE.format("/home/ann/warp/warp/__init__.py")),
    ("python-abi", False, NO_MODULE.format(f"{SITE}/warp/__init__.py")),
    ("cuda-arch", True, "RuntimeError: CUDA error: no kernel image is available for execution"),
]  # fmt: skip


@pytest.mark.parametrize(("cause", "is_likely", "log"), LOGS)
def test_the_first_cause(cause, is_likely, log):
    report = explained(log)
    (result,) = report.results
    best, *others = result.findings
    assert (best.cause, best.confidence) == (cause, "likely" if is_likely else "possible")
    assert [finding.confidence for finding in others] == ["possible"] * len(others)
    assert len({finding.cause for finding in result.findings}) == len(result.findings) <= 3
    assert result.verdict == "fails"
    assert not report.ok
    for finding in result.findings:
        assert finding.fix.summary
        assert sum(note.startswith("to settle it") for note in finding.evidence) == 1


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize("kind", ErrorKind)
def test_every_kind_of_error_is_answered_however_little_it_says(kind, dialect):

    account = LogCase(LoggedError(kind, dialect, "text"), Clues(), Catalogue())
    findings = diagnose_logged(account).findings
    assert findings
    assert "None" not in repr([(one.message, one.evidence, one.fix or "") for one in findings])


@pytest.mark.parametrize(
    ("clue", "flag"),
    [
        ("", "-ltensorflow_framework"),
        ("tensorflow==1.12.0", "-ltensorflow_framework"),
        ("tensorflow-gpu==1.15.2", "-l:libtensorflow_framework.so.1"),
        ("tensorflow==2.15.0", "-l:libtensorflow_framework.so.2"),
    ],
)
def test_the_link_flag_follows_the_release(clue, flag):
    assert first(clue, undefined(TF_CLASS)).fix.link_flags == (flag,)


def test_anacondas_tensorflow_has_the_other_abi():
    where = 'File "/opt/anaconda3/lib/python3.6/site-packages/tensorflow/x.py", line 1'
    finding = first("tensorflow==1.14.0", where, undefined(TF_ATTR + "Ss"))
    assert finding.fix.compile_flags == ("-D_GLIBCXX_USE_CXX11_ABI=1",)
    assert any("g++ 5" in note for note in finding.evidence)


def test_an_abi_that_the_log_shows_to_agree_is_not_blamed():
    shown = "torch._C._GLIBCXX_USE_CXX11_ABI: True"
    findings = explained(shown, undefined(TORCH_FAIL + NEW_STRING)).findings
    assert "cxx11-abi" not in [finding.cause for finding in findings]


def test_a_symbol_tells_the_releases():
    (result,) = explained(undefined(TF_CLASS)).results
    assert result.built_for == ()  # every release has that one
    (result,) = explained(undefined("_ZN3c104cuda9SetDeviceEi")).results
    ((package, releases),) = result.built_for
    assert package == "torch"
    assert "2.1.0" in releases
    assert "2.7.0" not in releases


def test_an_archive_and_a_framework_tell_which_cudnn():
    log = ("tar xf cudnn-8.0-linux-x64-v5.1.tgz", "tensorflow-gpu==1.5.0")
    finding = first(*log, undefined("cudnnSetConvolutionMathType"))
    assert finding.message == "needs cuDNN 7, but gets 5.1, which is too old"


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("A module that was compiled using NumPy 1.x cannot be run in NumPy 2.0.1", "numpy<2"),
        ("module compiled against API version 0x10 but this version of numpy is 0xe", "--upgrade"),
        (SIZES.format("ufunc", 216, 192), "--upgrade"),
        (SIZES.format("ndarray", 88, 80), "--upgrade"),
        (SIZES.format("dtype", 96, 88), "numpy<2"),
        (SIZES.format("dtype", 88, 96), "--upgrade"),
    ],
)
def test_numpy_is_moved_in_the_right_direction(message, command):
    assert any(command in line for fix in fixes_of(first(message)) for line in fix.commands)


def test_a_symbol_that_is_cut_short_is_said_to_be():
    finding = first(undefined("_ZN3c106detail14torchChe"))
    assert "cut short" in finding.evidence[0]
    assert finding.confidence == "possible"


def test_a_package_is_named_in_a_command_only_if_it_is_known_to_be_public():
    def named(path):
        finding = first("warp==1.0.2", undefined("PyUnicode_AsUnicode", path))
        return finding.fix.commands[0].split()[-1]

    assert (named(WHEEL), named(WHEEL.replace("warp", "shapely"))) == ("PACKAGE", "shapely")


def test_a_struct_that_has_grown_means_older_headers():
    assert "an older NumPy" in first(SIZES.format("ufunc", 192, 216)).message


def test_a_missing_module_is_not_blamed_on_a_framework():
    report = explained("ImportError: cannot import name '_C' from 'detect' (unknown location)")
    assert "torch" not in str(report).lower()
    assert "`detect._C`" in str(report)


def test_only_an_empty_log_gets_the_hint_about_standard_error():
    assert "2>&1" in str(explained(" ", ""))
    assert "2>&1" not in str(explained("epoch 1 done"))
