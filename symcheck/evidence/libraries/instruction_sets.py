"""The x86 instruction sets that a file was compiled for, by the names in /proc/cpuinfo.

Only those count that a compiler uses for plain code. GCC: gcc/config/i386/i386.h, the PTA_ masks.
"""

import posixpath
import re

from symcheck.formats.image import Image

_V2 = "pni ssse3 sse4_1 sse4_2 popcnt"
_V3 = f"{_V2} avx avx2 bmi1 bmi2 f16c fma abm movbe"
_V4 = f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl"
_ICE_LAKE = f"{_V4} avx512vbmi avx512_vbmi2 avx512_vnni avx512_bitalg avx512_vpopcntdq"
LEVELS = tuple(frozenset(names.split()) for names in ("", _V2, _V3, _V4))  # from x86-64-v1 on

_PROCESSORS = {
    "x86-64-v2 nehalem corei7 westmere silvermont slm goldmont goldmont-plus tremont": _V2,
    "sandybridge corei7-avx": f"{_V2} avx",
    "ivybridge core-avx-i": f"{_V2} avx f16c",
    "bdver1": f"{_V2} avx abm fma4 xop",
    "bdver2 bdver3 bdver4": f"{_V2} avx abm fma4 xop fma f16c bmi1 tbm",
    "x86-64-v3 haswell core-avx2 broadwell skylake znver1 znver2 znver3": _V3,
    "alderlake raptorlake meteorlake gracemont sierraforest grandridge": f"{_V3} avx_vnni",
    "arrowlake arrowlake-s lunarlake pantherlake clearwaterforest": f"{_V3} avx_vnni",
    "knl knm": f"{_V3} avx512f avx512cd",
    "x86-64-v4 skylake-avx512": _V4,
    "cannonlake": f"{_V4} avx512vbmi",
    "cascadelake cooperlake": f"{_V4} avx512_vnni",
    "icelake-client icelake-server rocketlake tigerlake znver4 znver5": _ICE_LAKE,
    "sapphirerapids emeraldrapids graniterapids graniterapids-d": f"{_ICE_LAKE} avx512_fp16",
}
# Where the option's name is not the feature's, apart from dots and underscores.
_OPTIONS = {"pni": "sse3", "bmi1": "bmi", "abm": "lzcnt"}
# The features that go with one that is turned off, by the start of their names.
_BUILT_ON = {
    "avx": ("avx", "fma", "f16c", "xop"),
    "avx2": ("avx512", "avx_vnni"),
    "avx512f": ("avx512",),
}
# A file or folder that is named for a processor is one of several that a package chooses from.
_VARIANT = (
    r"(?i)(?<![a-z])(avx|s?sse\d|fma|bmi|x86.64.v\d|v[234]\b|znver|zen\d|haswell|sandybridge"
    r"|skylake|[a-z]+lake|sapphirerapids|glibc-hwcaps)"
)


def is_variant(path: str) -> bool:
    folder, name = posixpath.split(path)
    return bool(re.search(_VARIANT, f"{posixpath.basename(folder)}/{name}"))


def compiled_for(image: Image) -> tuple[str, frozenset[str]]:
    """Return a file's `-march`, and the CPU features that all its units may use.

    A file that dispatches by processor has a unit for an older one, which lowers both.
    """
    if image.header.processor is None or image.header.processor.architecture != "x86_64":
        return "", frozenset()
    # The compiler's own helpers are built for the baseline, and say nothing of the rest.
    options = (text for text in image.unit_options() if "-fbuilding-libgcc" not in text)
    units = list(map(_parse_unit_options, options))
    if not units:
        return "", frozenset()
    lowest = min(units, key=lambda unit: (len(unit[1]), unit[0] == "native"))
    return lowest[0], lowest[1].intersection(*(features for _, features in units))


def level_of(features: frozenset[str]) -> int:
    """Return the lowest x86-64 level that has all the features, or else the highest."""
    return next((n for n, level in enumerate(LEVELS, 1) if features <= level), len(LEVELS))


def _parse_unit_options(options: str) -> tuple[str, frozenset[str]]:
    name = "".join(re.findall(r" -march=([\w-]+)", options)[-1:])
    sets = (names for processors, names in _PROCESSORS.items() if name in processors.split())
    features = set(next(sets, "").split())
    # GCC spells `-march=native` out as the nearest processor, and then each difference from it.
    for off, option in re.findall(r" -m(no-)?([\w.]+)", options) if features else ():
        if feature := _feature_for_option(option):
            gone = {one for one in features if one.startswith(_BUILT_ON.get(feature, ()))}
            features = features - gone - {feature} if off else features | {feature}
    return name, frozenset(features)


_FEATURES = {
    _OPTIONS.get(feature, feature.replace("_", "")): feature
    for names in _PROCESSORS.values()
    for feature in names.split()
}


def _feature_for_option(option: str) -> str | None:
    return _FEATURES.get(option.replace(".", ""))
