"""What the catalogue records about one release."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Release:
    package: str
    version: str
    # Its wheels' _GLIBCXX_USE_CXX11_ABI. None if they differ, and for all but the frameworks.
    string_abi: int | None = None
    libraries: tuple[str, ...] = ()
    # SONAMEs from outside, linked or opened at run time. For a framework, those of its GPU build.
    needs: tuple[str, ...] = ()
    # pip's projects that have this version, such as `nvidia-nccl-cu12`.
    distributions: tuple[str, ...] = ()
    # conda-forge's packages, each with its own spelling of the version: `nccl=2.7.8.1`.
    conda: tuple[str, ...] = ()
    # The CPython versions that it has wheels for; empty if its wheels suit any.
    pythons: tuple[str, ...] = ()
    # The symbol versions that it defines; recorded for libstdc++ and glibc only.
    symbol_versions: tuple[str, ...] = ()
    # The archive that was read, and the hash that its index gives for it.
    source: str = ""
    sha256: str = ""
