"""What a processor means to glibc: its level, and the subfolders that it may use."""

from itertools import compress, product
from typing import NamedTuple

_LEVELS = (
    {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"},
    {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
)


class Cpu(NamedTuple):
    platform: str  # what $PLATFORM stands for
    level: int = 0  # x86-64-vN; 0 on other machines
    legacy_capabilities: tuple[str, ...] = ()

    def level_folders(self) -> tuple[str, ...]:
        """Return the subfolders that the loader tries before each search folder, best first."""
        return tuple(f"glibc-hwcaps/x86-64-v{level}" for level in range(self.level, 1, -1))

    def legacy_folders(self) -> tuple[str, ...]:
        """Return the subfolders that glibc before 2.37 tries next."""
        parts = ("tls", self.platform, *self.legacy_capabilities)
        choices = product((True, False), repeat=len(parts))
        return tuple(dict.fromkeys("/".join(compress(parts, c)) for c in choices if any(c)))


def cpu_for(architecture: str, features: frozenset[str]) -> Cpu:
    """Classify a processor as glibc does (sysdeps/x86/cpu-features.c, init_cpu_features)."""
    if architecture != "x86_64":
        return Cpu(architecture, legacy_capabilities=("sse2",) if architecture == "i686" else ())

    level = next((n for n, needed in enumerate(_LEVELS, 1) if not needed <= features), 4)
    if "GenuineIntel" not in features or level < 3:
        return Cpu("x86_64", level, ("x86_64",))
    if {"avx512er", "avx512pf"} <= features:
        return Cpu("xeon_phi", level, ("x86_64",))
    return Cpu("haswell", level, ("avx512_1", "x86_64") if level == 4 else ("x86_64",))
