"""dyld's rules. None ran to confirm them, so each names where it stands in Apple's dyld-1378."""

import pytest

from symcheck.host.files import FileTree
from symcheck.platforms.macos.spelling import library_flag
from tests.systems.apple import bundle, dylib, fat, opened

HERE = ("-rpath", "@loader_path")
INTEL = "macosx_11_0_x86_64"


def mapped(load):
    return [one.path for one in load.new[1:] if not one.path.startswith("/usr/lib/")]


def user_of(shop, library, *flags, path="pkg/ext.so", **options):
    return bundle(shop, path, library, *flags, uses=["helper"], **options)


def test_direct_libraries_load_before_theirs(shop):
    """loadDependents"""
    deep = dylib(shop, "pkg/libdeep.dylib")
    first, second = dylib(shop, "pkg/liba.dylib", deep), dylib(shop, "pkg/libb.dylib")
    load = opened(user_of(shop, first, second, *HERE))
    assert mapped(load) == list(map(str, (first, second, deep)))


def test_a_missing_library_is_told_before_a_missing_symbol(shop):
    """dlopen_from"""
    module = bundle(shop, "ext.so", dylib(shop, "away/liba.dylib"), uses=["absent"])
    assert "Library not loaded: @rpath/liba.dylib" in opened(module).error
    assert "no LC_RPATH's found" in opened(module).error


@pytest.mark.parametrize(
    ("name", "verdict"), [("@rpath/liba.dylib", "loads"), ("/x/liba.dylib", "fails")]
)
def test_a_loaded_install_name_needs_no_search_and_a_base_name_is_not_enough(shop, name, verdict):
    """getLoader, matchesPath"""
    module = user_of(shop, dylib(shop, "build/liba.dylib"))
    assert opened(dylib(shop, "other/liba.dylib", name=name), module).verdict == verdict


def test_one_file_under_two_names_loads_once(shop):
    """getLoader"""
    first, second = dylib(shop, "pkg/liba.dylib"), dylib(shop, "pkg/libb.dylib")
    module = user_of(shop, first, second, *HERE)
    second.unlink()
    second.hardlink_to(first)
    assert mapped(opened(module)) == [str(first)]


def test_the_variable_comes_before_an_absolute_name_and_the_fallback_after(shop):
    """forEachPathVariant"""
    named = dylib(shop, "named/liba.dylib", name=f"{shop.root}/named/liba.dylib")
    module, other = user_of(shop, named), dylib(shop, "other/liba.dylib")
    before, after = (
        {f"DYLD_{kind}_PATH": str(other.parent)} for kind in ("LIBRARY", "FALLBACK_LIBRARY")
    )
    assert mapped(opened(module, variables=before)) == [str(other)]
    assert mapped(opened(module, variables=after)) == [str(named)]
    named.unlink()
    assert mapped(opened(module, variables=after)) == [str(other)]


@pytest.mark.parametrize("kit", ["Kit", "my-kit"])
def test_a_framework_has_its_own_variable(shop, kit):
    """forEachPathVariant, getFrameworkPartialPath"""
    inner = f"{kit}.framework/Versions/A/{kit}"
    library = dylib(shop, f"kits/{inner}", name=f"/gone/{inner}")
    module, folder = user_of(shop, library), str(shop.root / "kits")
    assert opened(module, variables={"DYLD_FRAMEWORK_PATH": folder}).verdict == "loads"
    assert opened(module, variables={"DYLD_LIBRARY_PATH": str(library.parent)}).verdict == "fails"


@pytest.mark.parametrize(("sdk", "verdict"), [("13.3", "loads"), ("14.0", "fails")])
def test_usr_lib_is_a_fallback_only_for_an_old_sdk(shop, sdk, verdict):
    """forEachDylibFallback"""
    module = user_of(shop, dylib(shop, "build/libc++.1.dylib"), sdk=sdk)
    assert opened(module).verdict == verdict


def test_run_paths_are_the_askers_and_then_its_loaders(shop):
    """forEachResolvedAtPathVar"""
    near, far = dylib(shop, "pkg/lib/own/libb.dylib"), dylib(shop, "pkg/lib/libb.dylib")
    middle = dylib(shop, "pkg/lib/liba.dylib", near, "-rpath", "@loader_path/own")
    module = user_of(shop, middle, "-rpath", "@loader_path/lib")
    assert mapped(opened(module))[1] == str(near)
    near.unlink()
    assert mapped(opened(module))[1] == str(far)


def test_loader_path_is_where_a_link_leads(shop):
    """expandAtLoaderPath"""
    library = dylib(shop, "pkg/liba.dylib", name="@loader_path/liba.dylib")
    (shop.root / "ext.so").symlink_to(user_of(shop, library))
    assert mapped(opened(shop.root / "ext.so")) == [str(library)]


def test_a_relative_run_path_starts_at_the_working_directory(shop, monkeypatch):
    """forEachResolvedAtPathVar"""
    module = user_of(shop, dylib(shop, "lib/liba.dylib"), "-rpath", "lib")
    assert opened(module).verdict == "loads"
    monkeypatch.chdir("pkg")
    assert opened(module).verdict == "fails"


def test_a_bad_candidate_is_passed_over_but_one_that_lacks_symbols_is_taken(shop):
    """getLoader"""
    good = dylib(shop, "pkg/liba.dylib")
    module = user_of(shop, good, "-rpath", "@loader_path/first", *HERE)
    dylib(shop, "pkg/first/liba.dylib", arch="x86_64")
    assert mapped(opened(module)) == [str(good)]
    dylib(shop, "pkg/first/liba.dylib", defines=["other"])
    assert "Symbol not found: _helper" in opened(module).error


def test_the_systems_libraries_are_not_on_disk(shop):
    """getLoader"""
    library = dylib(shop, "build/Metal", name="/System/Library/Frameworks/Metal.framework/Metal")
    assert opened(user_of(shop, library)).verdict == "loads"


def test_a_weak_library_may_be_absent(shop):
    """loadDependents"""
    library = dylib(shop, "away/liba.dylib")
    assert (
        opened(bundle(shop, "ext.so", "-weak_library", library, uses=["helper"])).verdict == "loads"
    )


def test_the_slice_must_suit_the_process(shop):
    """compatibleSlice"""
    intel, arm = bundle(shop, "a/ext.so", arch="x86_64"), bundle(shop, "b/ext.so")
    assert "incompatible architecture (have 'x86_64', need 'arm64')" in opened(intel).error
    assert "missing compatible architecture" in opened(fat(shop, "c/ext.so", intel)).error
    both = fat(shop, "ext.so", intel, arm)
    assert (opened(both).verdict, opened(both, platform=INTEL).verdict) == ("loads", "loads")


def test_each_slice_has_its_own_imports(shop):
    """compatibleSlice"""
    intel = bundle(shop, "a/ext.so", arch="x86_64", uses=["absent"])
    both = fat(shop, "ext.so", intel, bundle(shop, "b/ext.so"))
    assert (opened(both).verdict, opened(both, platform=INTEL).verdict) == ("loads", "fails")


def test_a_bundle_is_no_dependency(shop):
    """makeJustInTimeLoaderDisk"""
    module = user_of(shop, dylib(shop, "pkg/liba.dylib"), *HERE)
    bundle(shop, "pkg/liba.dylib")
    assert "cannot link against bundle" in opened(module).error


def test_a_file_that_is_cut_short(shop):
    """UnsafeHeader::valid"""
    module = bundle(shop, "ext.so")
    module.write_bytes(module.read_bytes()[:-200])
    assert "extends beyond end of file" in opened(module).error


def test_a_files_minimum_macos_is_not_enforced(shop):
    """tooNewErrorAddendum"""
    assert opened(bundle(shop, "ext.so", minimum="14.0")).verdict == "loads"


@pytest.mark.parametrize(("release", "verdict"), [("11", "fails"), ("12", "loads")])
def test_compatibility_versions_counted_until_macos_12(shop, release, verdict):
    """ImageLoader.cpp of dyld-852, loadDependents"""
    module = user_of(shop, dylib(shop, "pkg/liba.dylib", "-compatibility_version", "3"), *HERE)
    dylib(shop, "pkg/liba.dylib", "-compatibility_version", "2")
    assert opened(module, platform=f"macosx_{release}_0_arm64").verdict == verdict


@pytest.mark.parametrize(
    ("sdk", "release", "verdict"),
    [
        ("15.2", "15", "loads"),
        ("15.4", "15", "fails"),
        ("15.4", "26", "loads"),
        ("26.0", "26", "fails"),
    ],
)
def test_a_run_path_that_stands_twice(shop, sdk, release, verdict):
    """Policy.cpp"""
    module = bundle(shop, "ext.so", *HERE, *HERE, sdk=sdk)
    assert opened(module, platform=f"macosx_{release}_0_arm64").verdict == verdict


def test_only_apple_silicon_needs_a_signature(shop):
    """mapSegments, and public reports"""
    assert "missing code signature" in opened(bundle(shop, "ext.so", "-no_adhoc_codesign")).error
    assert opened(bundle(shop, "ext.so", arch="x86_64"), platform=INTEL).verdict == "loads"
    edited = bundle(shop, "ext.so", "-rpath", "/build")
    edited.write_bytes(edited.read_bytes().replace(b"/build", b"/other"))
    assert opened(edited).verdict == "crashes"


def test_an_import_looks_only_in_its_library_and_what_that_exports_again(shop):
    """resolveSymbol"""
    module = user_of(shop, dylib(shop, "pkg/liba.dylib"), *HERE)
    inner = dylib(shop, "pkg/libinner.dylib")
    dylib(shop, "pkg/liba.dylib", inner, defines=[])
    assert f"Expected in: {shop.root}/pkg/liba.dylib" in opened(module).error
    dylib(shop, "pkg/liba.dylib", "-reexport_library", inner, defines=[])
    assert opened(module).verdict == "loads"


def test_a_flat_import_sees_earlier_modules(shop):
    """resolveSymbol, dlopen_from"""
    module = bundle(shop, "ext.so", uses=["helper", "PyList_New", "strlen"])
    assert opened(module).error.endswith("symbol not found in flat namespace '_helper'")
    assert opened(dylib(shop, "earlier.so"), module).verdict == "loads"


def test_a_weak_import_may_be_absent(shop):
    """resolveSymbol"""
    module = bundle(shop, "pkg/ext.so", dylib(shop, "pkg/liba.dylib"), *HERE, weak=["helper"])
    dylib(shop, "pkg/liba.dylib", defines=[])
    assert opened(module).verdict == "loads"


def test_an_opened_relative_path_is_tried_on_the_run_paths(shop):
    """forEachPath"""
    dylib(shop, "pkg/lib/liba.dylib")
    assert opened("lib/liba.dylib", caller=bundle(shop, "pkg/ext.so", *HERE)).verdict == "loads"


def test_only_an_opened_bare_name_or_framework_has_a_fallback(shop):
    """forEachPath"""
    inner, caller = "Kit.framework/Kit", bundle(shop, "ext.so")
    dylib(shop, "away/liba.dylib")
    dylib(shop, f"away/{inner}")
    away = {f"DYLD_FALLBACK_{k}_PATH": f"{shop.root}/away" for k in ("LIBRARY", "FRAMEWORK")}
    names = ("liba.dylib", f"/gone/{inner}", "/gone/liba.dylib")
    verdicts = [opened(name, caller=caller, variables=away).verdict for name in names]
    assert verdicts == ["loads", "loads", "fails"]


def test_an_opened_name_may_be_a_loaded_install_name(shop):
    """getLoader"""
    library, caller = dylib(shop, "away/liba.dylib"), bundle(shop, "ext.so")
    for name in ("liba.dylib", "@rpath/liba.dylib"):
        assert opened(name, caller=caller).verdict == "fails"
        assert opened(library, name, caller=caller).root.path == str(library)


def test_a_library_that_is_known_by_name_alone_is_linked_with_l():
    assert library_flag(FileTree(), "libz.1.dylib") == "-lz"
