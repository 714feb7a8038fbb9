import pytest

from symcheck.logs.ranking import MAX_PER_KIND
from symcheck.logs.reading import read_log
from tests.logs.messages import ABSENT, MANGLED, TF_WARNING

UNDEFINED = f"ImportError: /srv/a.so: undefined symbol: {MANGLED}"
OPERATOR = "RuntimeError: operator audio::resample does not exist"
NO_CUDA = f"{TF_WARNING}Could not load dynamic library 'libcudart.so.11.0'"
FULL = "E driver.cc:1] failed call to cuCtxCreate: CUDA_ERROR_OUT_OF_MEMORY"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([OPERATOR, UNDEFINED], ["undefined-symbol", "(missing-operator)"]),
        (
            [f"UserWarning: libc.so: {ABSENT}", OPERATOR],
            ["library-not-found", "(missing-operator)"],
        ),
        ([NO_CUDA, OPERATOR], ["missing-operator", "dlopen-failed"]),
        ([NO_CUDA, UNDEFINED], ["undefined-symbol", "dlopen-failed"]),
        ([NO_CUDA, "KeyError: 1"], ["other-fatal", "dlopen-failed"]),
        ([UNDEFINED, "Failed to load the native TensorFlow runtime."], ["undefined-symbol"]),
        ([UNDEFINED, "RuntimeError: the worker died"], ["undefined-symbol"]),
        ([FULL, "errors.InternalError: no session"], ["gpu-out-of-memory"]),
        (["failed to allocate 1G: CUDA_ERROR_OUT_OF_MEMORY", "KeyError: 1"], ["other-fatal"]),
        ([UNDEFINED, UNDEFINED.replace("a.so", "b.so")], ["undefined-symbol"] * 2),
        (
            ["Unable to load any of {libcudnn_adv.so.9}", "Cannot load symbol cudnnRNNForward"],
            ["dlopen-failed", "(symbol-lookup-failed)"],
        ),
        (
            [
                "I dso.cc:9] Couldn't open CUDA library libcufft.so.7.5. LD_LIBRARY_PATH:",
                "/t/_pywrap_tensorflow.so: undefined symbol: cufftPlan1d",
            ],
            ["dlopen-failed", "(symbol-lookup-failed)"],
        ),
    ],
)
def test_order(lines, expected):
    errors = read_log("\n".join(lines)).errors
    assert [f"({error.kind})" if error.secondary else error.kind for error in errors] == expected


@pytest.mark.parametrize(
    "retold",
    [
        UNDEFINED + "Same here",
        UNDEFINED[:-9],
        f"a.so: undefined symbol: {MANGLED}",
        "undefined symbol: audio::Reader::open(std::string const&, bool)",
    ],
)
def test_a_retold_error_is_one_error(retold):
    assert read_log(f"{retold}\n\n{UNDEFINED}\n\n{retold}").errors == read_log(UNDEFINED).errors


def test_the_last_telling_exception_ends_the_program():
    log = read_log("KeyError: 1\nValueError: 2\nerrors.ChildFailedError: rank 0\nKilled")
    assert [error.text for error in log.errors] == ["ValueError: 2"]


def test_warnings_are_bounded_and_leave_room_for_a_failure():
    warnings = "".join(f"WARNING a.so: undefined symbol: f_{n}\n" for n in range(100))
    log = read_log(warnings + UNDEFINED)
    assert log.errors[0].symbol == MANGLED
    assert len(log.errors) == MAX_PER_KIND + 1
    assert log.has_more_errors
