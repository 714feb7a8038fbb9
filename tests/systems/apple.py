"""Builds Mach-O miniatures with clang and lld. A stub of our own stands in for Apple's SDK."""

import posixpath
import struct

from symcheck.checks.options import Options
from symcheck.checks.sessions import open_session

LIB_SYSTEM = "/usr/lib/libSystem.B.dylib"
ARM = "macosx_11_0_arm64"


def stub(install_name, symbols, compatibility=1):
    """What a linker needs to know of a library."""
    targets = "[arm64-macos, x86_64-macos]"
    return (
        f"--- !tapi-tbd\ntbd-version: 4\ntargets: {targets}\ninstall-name: '{install_name}'\n"
        f"compatibility-version: {compatibility}\n"
        f"exports:\n  - targets: {targets}\n    symbols: [{', '.join(symbols)}]\n...\n"
    )


def source_of(defines=(), uses=(), weak=()):
    declared = "".join(f"void {name}(void);" for name in uses)
    declared += "".join(f"__attribute__((weak_import)) void {name}(void);" for name in weak)
    calls = "".join(f"{name}();" for name in (*uses, *weak))
    own = "".join(f"void {name}(void) {{}}" for name in defines)
    return f"{declared} {own} __attribute__((used)) static void use(void) {{ {calls} }}"


def link(shop, path, *flags, arch="arm64", minimum="11.0", sdk="14.0", system=(), **symbols):
    source = shop.write("src/mach.c", source_of(**symbols))
    target = f"--target={arch}-apple-macos{minimum}"
    shop.run("clang", target, "-c", "-w", "-fno-builtin", source, "-o", "src/mach.o")
    known = ["dyld_stub_binder", "_malloc", *(f"_{name}" for name in system)]
    inputs = ["src/mach.o", shop.write("src/libSystem.tbd", stub(LIB_SYSTEM, known))]
    output = shop.write(path, "")
    platform = ["-arch", arch, "-platform_version", "macos", minimum, sdk]
    shop.run("lld", "-flavor", "darwin", *platform, "-o", output, *map(str, (*inputs, *flags)))
    return output


def dylib(shop, path, *flags, name=None, defines=("helper",), **options):
    name = name or f"@rpath/{posixpath.basename(path)}"
    return link(shop, path, "-dylib", "-install_name", name, *flags, defines=defines, **options)


def bundle(shop, path, *flags, **options):
    entry = f"PyInit_{posixpath.basename(path).partition('.')[0]}"
    flat = ("-undefined", "dynamic_lookup")
    return link(shop, path, "-bundle", *flat, *flags, defines=[entry], **options)


def fat(shop, path, *slices):
    table, body, page = b"", b"", 1 << 14
    for content in (one.read_bytes() for one in slices):
        processor = struct.unpack_from("<4xII", content)
        table += struct.pack(">5I", *processor, page + len(body), len(content), 14)
        body += content + bytes(-len(content) % page)
    start = struct.pack(">II", 0xCAFEBABE, len(slices)) + table
    return shop.write(path, start.ljust(page, b"\0") + body)


def opened(*paths, platform=ARM, variables=None, caller=None):
    """The simulated load of the last, in a Python that has imported the others.

    With a `caller`, that file is imported first, and opens them."""
    with open_session(Options(platform=platform)) as session:
        target = session.target
        loader = target.platform.loader(target.tree, target.reader, target.system)
        process = loader.start(target.interpreter.path, variables or {})
        if caller:
            first = loader.open(process, str(caller))
            process, caller = first.after, first.root
        for path in paths:
            load = loader.open(process, str(path), caller=caller)
            process = loader.after_failure(load)
        return load
