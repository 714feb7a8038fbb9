"""The GCC releases that brought libstdc++'s older symbol versions.

conda-forge's packages start too late to show these. The facts are from "ABI Policy and Guidelines"
in the libstdc++ manual. Later versions are read from the packages themselves.
"""

_GLIBCXX = (
    "3.4 3.4.1 3.4.2 3.4.3 4.0 4.0.1 4.0.2 4.0.3 4.1.1 4.2 4.3 4.4 4.4.1 4.4.2 4.5 4.6 4.6.1 4.7 "
    "4.8 4.8.3 4.9 5 6 7 7.2 8 9 9.2 9.3"
)
_CXXABI = "3.4 4.0 4.3 4.4 4.5 4.6 4.7 4.8 4.9 5 6 7 9"


def _numbered(series: str, releases: str) -> dict[str, str]:
    return {f"{series}.{n}" if n else series: gcc for n, gcc in enumerate(releases.split())}


EARLY_GCC = {
    **_numbered("GLIBCXX_3.4", _GLIBCXX),
    **_numbered("CXXABI_1.3", _CXXABI),
    "CXXABI_TM_1": "4.7",
    "CXXABI_FLOAT128": "5",
}
