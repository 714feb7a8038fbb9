"""A wheel that cannot be read gets one message, and leaves nothing behind."""

import os
import signal
import struct
import subprocess
import sys
import zipfile

import pytest

import symcheck
from symcheck.cli import main
from symcheck.packages import archive
from tests.wheels.building import MANYLINUX, found, module, pack

LIBRARY = b"\x7fELF" + bytes(range(256)) * 40


def refusal(wheel):
    with pytest.raises(symcheck.InputError) as caught:
        symcheck.check(wheel)
    assert str(caught.value).startswith(f"{wheel}: ") and "\n" not in str(caught.value)
    return str(caught.value)


def with_first_entry(content, offset, layout, value):
    changed = bytearray(content)
    struct.pack_into(layout, changed, content.index(b"PK\1\2") + offset, value)
    return changed


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "not a zip file"),
        (lambda content: b"<html>Not Found</html>", "not a zip file"),
        (lambda content: content[: len(content) // 2], "truncated"),
        (lambda content: content[:60] + bytes(40) + content[100:], "`demo/ext.so` is damaged"),
        (lambda content: with_first_entry(content, 8, "<H", 1), "is encrypted"),
        (lambda content: with_first_entry(content, 10, "<H", 12), "neither stored nor deflated"),
        (lambda content: with_first_entry(content, 16, "<I", 0), "is damaged"),
        (lambda content: with_first_entry(content, 20, "<I", 1 << 30), "overlap"),
        (lambda content: with_first_entry(content, 24, "<I", 100), "larger than it claims"),
        (lambda content: with_first_entry(content, 24, "<I", 1 << 31), "200 times its size"),
        (lambda content: with_first_entry(content, 42, "<I", 1 << 31), "truncated"),
    ],
)
def test_damage(shop, scratch, damage, message):
    wheel = pack(shop, {"demo/ext.so": LIBRARY})
    wheel.write_bytes(damage(wheel.read_bytes()))
    assert message in refusal(wheel)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["../escaped.so", "demo/../../escaped.so", "{root}/escaped.so"])
def test_a_member_that_would_leave_its_folder(shop, scratch, name):
    assert "outside" in refusal(pack(shop, {name.format(root=shop.root): LIBRARY}))
    assert not list(shop.root.rglob("escaped.so"))


def test_names_and_metadata(shop):
    wheel = pack(shop, {})
    assert "its name is not" in refusal(wheel.rename("demo.whl"))
    assert "another project's" in refusal(pack(shop, {}).rename(f"other-1.0-{MANYLINUX}.whl"))
    assert "more than one" in refusal(pack(shop, {"other-1.dist-info/METADATA": ""}))
    zipfile.ZipFile(wheel, "w").close()
    assert "no .dist-info/METADATA" in refusal(wheel)
    assert "no such file" in refusal("absent.whl")
    os.mkfifo("pipe.whl")
    assert "not a regular file" in refusal("pipe.whl")


@pytest.mark.parametrize("limit", ["MAX_MEMBERS", "MAX_DIRECTORY", "MAX_SIZE"])
def test_limits(shop, monkeypatch, limit):
    wheel = pack(shop, {f"demo/{number}.py": "pass" for number in range(101)})
    monkeypatch.setattr(archive, limit, 100)
    assert "limit" in refusal(wheel)


def test_more_members_than_a_plain_zip_file_can_hold(shop):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so")})
    with zipfile.ZipFile(wheel, "a") as larger:
        for number in range(1 << 16):
            larger.mkdir(f"demo/{number}")
    assert [result.verdict for result in symcheck.check(wheel).results] == ["loads", "loads"]


def test_a_damaged_member_is_a_finding_and_a_bad_wheel_stops_no_other(shop, capsys):
    cut = module(shop, "ext.so").read_bytes()[:600]
    wheel = pack(shop, {"demo/ext.so": cut})
    assert found(symcheck.check(wheel)) == [("error", "corrupt-file")]
    assert main([str(shop.write("bad.whl", "")), str(wheel), "--python", sys.executable]) == 2
    output = capsys.readouterr()
    assert "corrupt-file" in output.out and output.err.count("\n") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_files(shop, scratch, number):
    wheel = pack(shop, {"demo/ext.so": module(shop, "ext.so")})
    script = (
        "import signal, sys, time\n"
        "from symcheck.checks.wheels import wheel\n"
        "from symcheck.cli import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "wheel._result_of_member = lambda *_, **__: (print(flush=True), time.sleep(60))\n"
        "sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, wheel, "--python", sys.executable]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        assert list(scratch.glob("*/*"))
        child.send_signal(number)
        assert (child.communicate()[1], child.returncode) == (b"", 128 + number)
    assert not list(scratch.iterdir())
