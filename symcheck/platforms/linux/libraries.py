"""The libraries of a Linux system, by name."""

from symcheck.platforms.platform import Libc, SystemLibraries

GLIBC = Libc(
    "glibc",
    "manylinux",
    names=r"libc\.so\.6$",
    loaders=r"ld-linux|ld64",
    title="`libc.so.6`",
    parts=r"lib(c|m|mvec|dl|rt|util|pthread|resolv|anl)\.so\.\d|ld-linux|ld64\.so",
    version_prefix="GLIBC_",
    feature_releases={
        "GLIBC_ABI_DT_RELR": "2.36",
        # These came just after 2.42, so only its updates have them, as do some older ones'.
        "GLIBC_ABI_DT_X86_64_PLT": "2.43",
        "GLIBC_ABI_GNU2_TLS": "2.43",
        "GLIBC_ABI_GNU_TLS": "2.43",
    },
    backported=r"GLIBC_ABI_(DT_X86_64_PLT|GNU2?_TLS)$",
)
MUSL = Libc(
    "musl", "musllinux", names=r"libc\.so$|libc\.musl-", loaders="ld-musl-", title="musl's libc"
)

# The Debian and Fedora packages of libraries that wheels expect the system to have.
_PACKAGES = {
    "libGL": ("libgl1", "mesa-libGL"),
    "libEGL": ("libegl1", "mesa-libEGL"),
    "libglib-2.0": ("libglib2.0-0", "glib2"),
    "libgthread-2.0": ("libglib2.0-0", "glib2"),
    "libSM": ("libsm6", "libSM"),
    "libICE": ("libice6", "libICE"),
    "libX11": ("libx11-6", "libX11"),
    "libXext": ("libxext6", "libXext"),
    "libXrender": ("libxrender1", "libXrender"),
    "libxcb": ("libxcb1", "libxcb"),
    "libxcb-cursor": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-util": ("libxcb-util{}", "xcb-util"),
    "libxcb-xkb": ("libxcb-xkb1", "libxcb"),
    **{
        f"libxcb-{part}": (f"libxcb-{part}0", "libxcb")
        for part in (
            *("composite", "damage", "dpms", "glx", "present", "randr", "record", "render", "res"),
            *("screensaver", "shape", "shm", "xfixes", "xinerama", "xinput", "xtest", "xv", "xvmc"),
        )
    },
    "libxcb-dri2": ("libxcb-dri2-0", "libxcb"),
    "libxcb-dri3": ("libxcb-dri3-0", "libxcb"),
    "libxcb-ewmh": ("libxcb-ewmh2", "xcb-util-wm"),
    "libxcb-xrm": ("libxcb-xrm0", "xcb-util-xrm"),
    "libxcb-sync": ("libxcb-sync1", "libxcb"),
    "libX11-xcb": ("libx11-xcb1", "libX11-xcb"),
    "libxkbcommon": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libwayland-client": ("libwayland-client0", "libwayland-client"),
    "libwayland-cursor": ("libwayland-cursor0", "libwayland-cursor"),
    "libwayland-egl": ("libwayland-egl1", "libwayland-egl"),
    "libdbus-1": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig": ("libfontconfig1", "fontconfig"),
    "libfreetype": ("libfreetype6", "freetype"),
    "libgomp": ("libgomp1", "libgomp"),
    "libstdc++": ("libstdc++6", "libstdc++"),
    "libatomic": ("libatomic1", "libatomic"),
    "libexpat": ("libexpat1", "expat"),
    "libnuma": ("libnuma1", "numactl-libs"),
    "libpq": ("libpq5", "libpq"),
    **{
        f"lib{part}": (f"lib{part}{{}}", f"lib{part}-free")
        for part in (
            "avcodec",
            "avdevice",
            "avfilter",
            "avformat",
            "avutil",
            "swresample",
            "swscale",
        )
    },
    "libz": ("zlib1g", "zlib"),
}
_TOOLCHAIN = (
    *("libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libatomic.so.1", "libgfortran.so.5"),
    *("libm.so.6", "libmvec.so.1", "librt.so.1", "libdl.so.2", "libpthread.so.0", "libutil.so.1"),
    *("libresolv.so.2", "libquadmath.so.0", "libc++.so.1"),
)

LIBRARIES = SystemLibraries(
    runtime=r"ld-|ld64|lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|c\+\+(abi)?|gomp|atomic)[.-]"
    r"|libpython",
    cxx_runtime=r"lib(stdc\+\+|gcc_s)[.-]",
    cxx_runtime_name="libstdc++.so.6",
    python=r"libpython(\d[\d.]*?)([a-z]*)\.so",
    interposers=r"lib([almt]|hwa)san|libpython|libc_malloc|libmemusage|libSegFault",
    toolchain=_TOOLCHAIN,
    desktop=r"lib(E?GL|X|xcb|xkb|SM|ICE|glib-|gthread-|wayland-)",
    packages=_PACKAGES,
    managers=(("on Debian or Ubuntu", "apt-get install"), ("on Fedora or RHEL", "dnf install")),
    package_search="apt-file search {}",
)
