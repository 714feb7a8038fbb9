import shlex

import pytest

from tests.causes.in_logs.support import (
    NEW_STRING,
    TF_ATTR,
    TF_CLASS,
    explained,
    first,
    fixes_of,
    not_found,
    undefined,
)

WRONG_ABI = undefined(TF_ATTR + NEW_STRING[2:])
OLD = "-D_GLIBCXX_USE_CXX11_ABI=0"


def corrected(finding):
    return next((fix.commands for fix in fixes_of(finding) if "corrected" in fix.summary), ())


@pytest.mark.parametrize(
    ("error", "commands", "expected"),
    [
        (WRONG_ABI, ["g++ -shared warp.cc -o warp.so"], [f"g++ -shared warp.cc -o warp.so {OLD}"]),
        (
            WRONG_ABI,
            ["nvcc -c k.cu -o k.o", "g++ -shared a.cc k.o -o warp.so", "g++ -shared b.cc -o b.so"],
            [f"nvcc -c k.cu -o k.o {OLD}", f"g++ -shared a.cc k.o -o warp.so {OLD}"],
        ),
        (
            undefined(TF_CLASS),
            ["g++ -shared -L$TF_LIB -ltensorflow_framework warp.cc -o warp.so"],
            ["g++ -shared -L$TF_LIB warp.cc -ltensorflow_framework -o warp.so"],
        ),
    ],
)
def test_the_command_that_builds_the_file_is_corrected(error, commands, expected):
    assert list(corrected(first(*commands, error))) == expected


def test_a_framework_library_gets_its_folder():
    (line,) = corrected(first("g++ -shared warp.cc -o warp.so", undefined(TF_CLASS)))
    assert "-ltensorflow_framework -L" in line


def test_a_right_flag_on_the_wrong_command():
    findings = explained(WRONG_ABI, f"g++ -shared {OLD} crop.cc crop.cu.o -o crop.so").findings
    assert [finding.cause for finding in findings[:2]] == ["cxx11-abi", "stale-object"]
    assert findings[0].evidence[:3] == (
        f"the log's command has `{OLD}` already, and that is right",
        "the log's command rebuilds `crop.so`, but the file that fails is `warp.so`",
        "the command reuses `crop.cu.o`, which needs compiling with the flag too",
    )
    assert not corrected(findings[0])


@pytest.mark.parametrize("name", ["a$HOME", "a|b", "a&b", "a*", "a\\b", "a!b"])
@pytest.mark.parametrize(
    "message",
    [
        undefined("warp_forward", "/x/{}.so"),
        undefined(TF_CLASS, "/x/{}.so"),
        not_found("lib{}.so.1"),
        "ImportError: /x/{}.so: cannot allocate memory in static TLS block",
        "ImportError: /x/{}.so: cannot enable executable stack",
        "ImportError: /x/{}.so: invalid ELF header",
        "Error loading shared library lib{}.so.1: No such file or directory",
    ],
)
def test_names_from_the_log_are_quoted_in_every_command(message, name):
    findings = explained(message.format(name)).findings
    lines = [note.partition("\n")[2] for one in findings for note in one.evidence]
    lines += [line for one in findings for fix in fixes_of(one) for line in fix.commands]
    assert findings
    for line in lines:
        outside_quotes = "".join(line.split("'")[::2])
        assert name not in outside_quotes
        assert shlex.split(line) or not line


def test_a_substitution_in_a_logged_command_is_not_handed_back_live():
    (line,) = corrected(first("g++ -shared warp.cc -I$(touch marker) -o warp.so", WRONG_ABI))
    assert "$(" not in "".join(line.split("'")[::2])
