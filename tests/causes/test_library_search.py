"""library-not-found, library-unreachable, library-shadowed and package-conflict."""

import pytest

import symcheck
from tests.causes.support import assert_loads, calling, defining, diagnose, paste, text_of

SONAME = "-Wl,-soname,libdep.so.1"


def test_not_found_has_the_numbered_trail(shop, monkeypatch):
    gone = shop.library("libdep.so.1", defining("f"), SONAME)
    path = shop.library("ext.so", calling("f"), gone, "-Wl,--enable-new-dtags,-rpath,/no/such")
    gone.unlink()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(shop.root / "src"))
    finding = diagnose(path, "library-not-found")
    assert finding.evidence[-1].split("\n")[1:4] == [
        f"1. LD_LIBRARY_PATH: {shop.root}/src",
        "2. RUNPATH of ext.so: /no/such (no such folder)",
        "3. ld.so.cache: /etc/ld.so.cache",
    ]
    assert [symbol.name for symbol in finding.symbols] == ["f"]


def test_another_version_is_mentioned_and_not_offered(shop):
    gone = shop.library("libdep.so.1", defining("f"), SONAME)
    path = shop.library("ext.so", calling("f"), gone)
    gone.rename("libdep.so.2")
    shop.library("libdep.so.2", defining("f"), "-Wl,-soname,libdep.so.2")
    assert "libdep.so.2 is another version" in text_of(diagnose(path, "library-not-found"))


def test_the_drivers_stub_is_never_offered(shop):
    stub = shop.library("lib/stubs/libcuda.so.1", defining("cuInit"), "-Wl,-soname,libcuda.so.1")
    result = shop.library("ext.so", calling("cuInit"), stub)
    if shop.run("sh", "-c", "ldconfig -p | grep -c libcuda.so.1 || true").strip() != "0":
        pytest.skip("this machine has a GPU driver")
    finding = diagnose(result, "library-not-found")
    assert "driver" in finding.fix.summary
    assert "stub" in text_of(finding)


def test_unreachable_gets_an_origin_runpath(shop, monkeypatch):
    path = shop.library(
        "pkg/ext.so", calling("f"), shop.library("lib/libdep.so.1", defining("f"), SONAME)
    )
    finding = diagnose(path, "library-unreachable")
    assert (finding.confidence, finding.fix.link_flags) == (
        "proven",
        ("-Wl,-rpath,$ORIGIN/../lib",),
    )
    assert_loads(shop.rebuild(path, finding.fix))


@pytest.mark.parametrize("way", ["patchelf", "export LD_LIBRARY_PATH"])
def test_unreachable_can_be_mended_without_a_rebuild(shop, monkeypatch, way):
    path = shop.library(
        "pkg/ext.so", calling("f"), shop.library("lib/libdep.so.1", defining("f"), SONAME)
    )
    fixes = diagnose(path, "library-unreachable").fix.alternatives
    shop.run("patchelf", "--version")
    paste(next(fix.commands for fix in fixes if way in fix.commands[0]), monkeypatch)
    assert_loads(path)


def test_runpath_does_not_serve_a_dependencys_dependency(shop):
    inner = shop.library("lib/libdep.so.1", defining("f"), SONAME)
    middle = shop.library("lib/libmid.so", calling("f"), inner, "-Wl,-soname,libmid.so")
    flags = ("-Wl,--no-as-needed", middle, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib")
    path = shop.library("ext.so", "", *flags)
    finding = diagnose(path, "library-unreachable")
    assert finding.message.startswith("`libmid.so` needs")
    shop.rebuild(middle, finding.fix)
    assert_loads(path)


def test_faults_behind_an_unreachable_library_are_found(shop):
    library = shop.library("lib/libdep.so.1", defining("dep_old"), SONAME)
    path = shop.library("ext.so", calling("dep_old", "dep_new"), library)
    diagnose(path, "library-unreachable", "dependency-version")


@pytest.fixture
def venv(shop):
    return shop.environment()


def package(shop, venv, name, library, *flags, mode="RTLD_LOCAL"):
    """A package whose import opens its own libdep.so.1."""
    folder = (venv.site / name).relative_to(shop.root)
    shop.write(
        f"{folder}/__init__.py",
        "import ctypes, os\n"
        f"ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'libdep.so.1'), ctypes.{mode})\n",
    )
    path = shop.library(f"{folder}/libdep.so.1", library, SONAME, *flags)
    venv.register(name, "1.0", [path])
    return path


def test_only_an_earlier_import_brings_it_in(shop, venv):
    path = shop.library("ext.so", calling("f"), package(shop, venv, "host", defining("f")))
    assert "`import host`" in diagnose(path, "library-unreachable", python=venv.python).fix.summary
    assert_loads(path, python=venv.python, after="host")


def test_symbols_that_an_import_makes_global(shop, venv):
    package(shop, venv, "host", defining("f"), mode="RTLD_GLOBAL")
    path = shop.library("ext.so", calling("f"))
    assert "import host" in diagnose(path, "library-unreachable", python=venv.python).message
    assert_loads(path, python=venv.python, after="host")


def test_a_files_own_package_prepares_the_ground(shop, venv):
    library = package(shop, venv, "host", defining("f"))
    path = shop.library(f"{library.parent.relative_to(shop.root)}/ext.so", calling("f"), library)
    assert_loads(path, python=venv.python)
    diagnose(path, "library-unreachable", python=venv.python, after="none")


def shadowed(shop, *flags):
    right = shop.library("lib/libdep.so.1", defining("f", "g"), SONAME)
    wrong = shop.library("old/libdep.so.1", defining("f"), SONAME)
    return shop.library("ext.so", calling("f", "g"), right, *flags), wrong


@pytest.mark.parametrize("variable", ["LD_LIBRARY_PATH", "LD_PRELOAD"])
def test_a_variable_puts_the_wrong_copy_first(shop, monkeypatch, variable):
    path, wrong = shadowed(shop, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib")
    monkeypatch.setenv(variable, str(wrong if variable == "LD_PRELOAD" else wrong.parent))
    finding = diagnose(path, "library-shadowed")
    assert finding.confidence == "proven"
    assert f"{wrong}: " in text_of(finding)
    assert variable in finding.evidence[0]
    paste(finding.fix.commands, monkeypatch)
    assert_loads(path)


def test_only_the_guilty_folder_is_dropped(shop, monkeypatch):
    path, wrong = shadowed(shop)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{wrong.parent}:{shop.root}/lib")
    assert diagnose(path, "library-shadowed").fix.commands == (
        f"export LD_LIBRARY_PATH={shop.root}/lib",
    )


@pytest.mark.parametrize("entries", ["$ORIGIN/old", "$ORIGIN/old:$ORIGIN/lib"])
def test_a_search_path_leads_to_the_wrong_copy(shop, entries):
    path, _ = shadowed(shop, f"-Wl,-rpath,{entries}")
    fix = diagnose(path, "library-shadowed").fix
    assert_loads(shop.rebuild(path, fix))


def test_import_order_decides(shop, venv):
    package(shop, venv, "cupy_like", defining("f"))
    right = package(shop, venv, "torch_like", defining("f", "g"))
    path = shop.library("ext.so", calling("f", "g"), right, f"-Wl,-rpath,{right.parent}")
    finding = diagnose(
        path, "library-shadowed", python=venv.python, after=["cupy_like", "torch_like"]
    )
    assert "`import torch_like; import cupy_like`" in finding.fix.summary
    assert "(from cupy-like 1.0): `import cupy_like` has loaded it" in text_of(finding)
    assert_loads(path, python=venv.python, after=["torch_like", "cupy_like"])


def test_another_copy_that_is_no_better_is_not_shadowing(shop, monkeypatch):
    right = shop.library("lib/libdep.so.1", defining("dep_f"), SONAME)
    wrong = shop.library("old/libdep.so.1", defining("dep_f"), SONAME)
    path = shop.library("ext.so", calling("dep_f", "dep_g"), right, "-Wl,-rpath,$ORIGIN/lib")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(wrong.parent))
    diagnose(path, "dependency-version")


def test_two_distributions_own_one_library(shop, venv):
    library = package(shop, venv, "dep_cu11", defining("f"))
    path = shop.library(
        f"{venv.site.relative_to(shop.root)}/ext.so",
        calling("f", "g"),
        library,
        f"-Wl,-rpath,{library.parent}",
    )
    venv.register("user", "2.0", [path], requires=["dep-cu12"])
    diagnose(path, "unresolved-symbol", python=venv.python)
    venv.register("dep-cu12", "1.2", [library])
    finding = diagnose(path, "package-conflict", python=venv.python)
    assert finding.fix.commands == (
        f"pip --python {venv.python} install --force-reinstall --no-deps dep-cu12==1.2",
    )


def test_of_two_unreachable_copies_the_right_one_is_chosen(shop):
    shop.library("aaa/libdep.so.1", defining("f"), SONAME)
    right = shop.library("lib/libdep.so.1", defining("f", "g"), SONAME)
    path = shop.library("ext.so", calling("f", "g"), right)
    assert_loads(shop.rebuild(path, diagnose(path, "library-unreachable").fix))


def test_library_that_was_linked_by_its_path_and_moved(shop):
    library = shop.library("old/libdep.so", defining("f"))
    path = shop.library("ext.so", calling("f"), "old/libdep.so")
    library.rename("libdep.so")
    assert_loads(shop.rebuild(path, diagnose(path, "library-unreachable").fix))


def test_a_dangling_link_is_pointed_out(shop):
    gone = shop.library("libdep.so.1.2", defining("f"), SONAME)
    path = shop.library("ext.so", calling("f"), gone, "-Wl,-rpath,$ORIGIN")
    (shop.root / "libdep.so.1").symlink_to(gone)
    gone.unlink()
    assert f"a link to {gone}, which is gone" in text_of(diagnose(path, "library-not-found"))


def test_a_vendored_folder_that_was_renamed_is_one_fault(shop, venv):
    site = venv.site.relative_to(shop.root)
    gone = shop.library(f"{site}/pkg.libs/libdep.so.1", defining("f"), SONAME)
    path = shop.library(f"{site}/pkg/ext.so", calling("f"), gone, "-Wl,-rpath,$ORIGIN/../pkg.libs")
    venv.register("pkg", "1.0", [path, gone])
    gone.parent.rename(venv.site / "pkg.libs.old")
    (finding,) = symcheck.check(path, venv.python).findings
    assert finding.cause == "library-unreachable" and "pkg==1.0" in finding.fix.commands[0]


def test_a_missing_librarys_symbols_get_no_cause_of_their_own(shop):
    gone = shop.library("libdep.so.1", defining("plan"), SONAME)
    source = 'extern "C" int plan(); namespace wrap { int plan() { return ::plan(); } }'
    path = shop.cxx_library("ext.so", source, gone)
    gone.unlink()
    diagnose(path, "library-not-found")


@pytest.mark.parametrize(
    ("soname", "folder", "is_listed", "command"),
    [
        ("libdep.so.1", "dep/lib", True, "--force-reinstall --no-deps dep==1.0"),
        ("libdep.so.1", "dep/lib", False, "install 'dep>=1'"),
        ("libdep-12ab34cd.so.1", "user.libs", False, "--force-reinstall --no-deps user==2.0"),
    ],
    ids=["deleted from a package", "its package is not installed", "a vendored copy"],
)
def test_library_that_a_package_should_have_brought(shop, venv, soname, folder, is_listed, command):
    site = venv.site.relative_to(shop.root)
    gone = shop.library(f"{site}/{folder}/{soname}", defining("f"), f"-Wl,-soname,{soname}")
    path = shop.library(
        f"{site}/user/ext.so", calling("f"), gone, f"-Wl,-rpath,$ORIGIN/../{folder}"
    )
    venv.register("user", "2.0", [path], requires=["dep>=1"])
    if is_listed:
        venv.register("dep", "1.0", [gone])
    gone.unlink()
    assert diagnose(path, "library-not-found", python=venv.python).fix.commands[0].endswith(command)


def test_library_without_its_soname_link(shop, monkeypatch):
    library = shop.library("libdep.so.1.2.3", defining("f"), SONAME)
    path = shop.library("ext.so", calling("f"), library, "-Wl,-rpath,$ORIGIN")
    paste(diagnose(path, "library-not-found").fix.commands, monkeypatch)
    assert_loads(path)
