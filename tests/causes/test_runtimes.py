"""libstdcxx-version, glibc-version, libc-mismatch, static-tls and executable-stack."""

from pathlib import Path

import pytest

import symcheck
from tests.causes.support import assert_loads, calling, defining, diagnose, paste, text_of
from tests.targets.test_sysroot import PYTHON

THROW = "_ZSt28__throw_bad_array_new_lengthv"  # came with GCC 11
TLS = "__thread char block[{}]; char *run(void) {{ return block; }}"


def runtime(shop, path, versions):
    """A stand-in for a runtime library, with those symbols in each version."""
    script = "".join(f"{version} {{ global: {name}; }};" for version, name in versions.items())
    flags = (
        f"-Wl,--version-script={shop.write('v.map', script)}",
        f"-Wl,-soname,{path.rpartition('/')[2]}",
    )
    return shop.library(path, defining(*versions.values()), "-nostdlib", *flags)


def test_libstdcxx_from_a_future_gcc(shop):
    future = runtime(shop, "libstdc++.so.6", {"GLIBCXX_3.4.99": "future"})
    path = shop.library("ext.so", calling("future"), future)
    future.unlink()
    finding = diagnose(path, "libstdcxx-version")
    assert "`GLIBCXX_3.4.99`" in finding.message
    assert [symbol.name for symbol in finding.symbols] == ["future"]


def test_an_old_libstdcxx_wins_over_the_systems(shop, monkeypatch):
    path = shop.library("ext.so", calling(THROW), "-lstdc++")
    old = runtime(shop, "old/libstdc++.so.6", {"GLIBCXX_3.4.28": "old"})
    monkeypatch.setenv("LD_LIBRARY_PATH", str(old.parent))
    finding = diagnose(path, "libstdcxx-version")
    assert "`GLIBCXX_3.4.29` (GCC 11)" in finding.message
    paste(finding.fix.commands, monkeypatch)
    assert_loads(path)


def test_libstdcxx_symbol_without_a_version(shop):
    old = runtime(shop, "old/libstdc++.so.6", {"GLIBCXX_3.4.28": "old"})
    path = shop.library("ext.so", calling("old", THROW), old, f"-Wl,-rpath,{old.parent}")
    assert "GCC 11" in diagnose(path, "libstdcxx-version").message


def test_libstdcxx_that_is_not_linked_at_all_is_a_missing_link(shop):
    diagnose(shop.library("ext.so", calling(THROW)), "missing-link")


def test_glibc_from_the_future(shop):
    future = runtime(shop, "libc.so.6", {"GLIBC_2.99": "future"})
    path = shop.library("ext.so", calling("future"), "-nostdlib", future)
    future.unlink()
    finding = diagnose(path, "glibc-version")
    assert "needs glibc 2.99" in finding.message
    assert [symbol.name for symbol in finding.symbols] == ["future"]


@pytest.mark.parametrize("mark", ["DT_X86_64_PLT", "GNU2_TLS", "GNU_TLS"])
def test_a_mark_that_updates_of_older_releases_have(mark):
    log = f"ImportError: /lib64/libc.so.6: version `GLIBC_ABI_{mark}' not found (required by e.so)"
    finding = symcheck.explain(log).findings[0]
    assert "needs glibc 2.43" in finding.message
    assert any("update the system's glibc" in fix.summary for fix in finding.fix.alternatives)


def test_built_for_musl(shop):
    diagnose(shop.library("ext.so", calling("getpid"), compiler="musl-gcc"), "libc-mismatch")


def test_built_for_alpine(shop):
    musl = shop.library(
        "libc.so", defining("getpid"), "-nostdlib", "-Wl,-soname,libc.musl-x86_64.so.1"
    )
    path = shop.library("ext.so", calling("getpid"), "-nostdlib", musl)
    diagnose(path, "libc-mismatch")


def test_static_tls(shop, monkeypatch):
    path = shop.library("ext.so", TLS.format(8192), "-ftls-model=initial-exec")
    finding = diagnose(path, "static-tls")
    with monkeypatch.context() as patch:
        paste(finding.fix.alternatives[0].commands, patch)
        assert_loads(path)
    assert_loads(shop.rebuild(path, finding.fix))


def test_a_small_block_fits(shop):
    assert_loads(shop.library("ext.so", TLS.format(64), "-ftls-model=initial-exec"))


def test_a_block_that_may_be_in_use_is_unknown(shop):
    shop.write("host.py", "import ctypes\nctypes.CDLL('./libblock.so')")
    library = shop.library("libblock.so", TLS.format(8))
    source = "extern __thread char block[]; char *use(void) { return block; }"
    path = shop.library("ext.so", source, "-ftls-model=initial-exec", library)
    report = symcheck.check(path, after="host")
    assert (report.results[0].verdict, report.findings[0].severity) == ("unknown", "warning")


def test_executable_stack(shop):
    path = shop.library("ext.so", "", "-Wl,-z,execstack")
    finding = diagnose(path, "executable-stack")
    assert "2.41" in text_of(finding)
    refused = symcheck.check(path).results[0].verdict == "fails"
    assert finding.severity == ("error" if refused else "warning")
    assert_loads(shop.rebuild(path, finding.fix))


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,noexecstack",)])
def test_an_ordinary_stack(shop, flags):
    assert_loads(shop.library("ext.so", "", *flags))


@pytest.fixture
def alpine(shop):
    """A tree with musl, and a stand-in for its Python."""
    source = shop.write("python.c", PYTHON)
    shop.run("musl-gcc", "-w", "-rdynamic", source, "-o", shop.write("root/usr/bin/python3.12", ""))
    shop.write("root/usr/lib/python3.12/os.py", "")
    (loader,) = Path("/lib").glob("ld-musl-*.so.1")
    shop.write(f"root{loader}", loader.read_bytes())
    return shop.root / "root"


@pytest.mark.parametrize(
    ("function", "compiler", "causes"),
    [
        ("gnu_get_libc_version", "gcc", ["libc-mismatch"]),
        ("getpid", "gcc", []),
        ("zork", "musl-gcc", ["unresolved-symbol"]),
    ],
    ids=["a function of glibc's alone", "only what musl has too", "a fault of another kind"],
)
def test_on_musl(shop, alpine, function, compiler, causes):
    path = shop.library("ext.so", calling(function), compiler=compiler)
    assert [finding.cause for finding in symcheck.check(path, sysroot=alpine).findings] == causes


def test_a_version_of_another_library_is_not_glibcs(shop):
    library = runtime(shop, "libcompat.so.1", {"GLIBC_2.99": "future"})
    path = shop.library("ext.so", calling("future"), library, f"-Wl,-rpath,{shop.root}")
    runtime(shop, "libcompat.so.1", {"GLIBC_2.2": "past"})
    diagnose(path, "dependency-version")
