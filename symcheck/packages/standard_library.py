"""Which releases of CPython, from 3.7, have a standard module or one of its commonly used names.

The tables are from "What's New In Python", and a test holds them to real interpreters.
"""

import sys

OLDEST, NEWEST = (3, 7), (3, 15)
# A row is a list of modules, or a module and after the colon some of its names.
_ADDED = {
    7: "contextvars dataclasses importlib.resources",
    8: """importlib.metadata; functools: cached_property singledispatchmethod; math: comb isqrt prod
        ; typing: Final Literal Protocol SupportsIndex TypedDict final get_args get_origin
        runtime_checkable""",
    9: """graphlib zoneinfo; typing: Annotated; functools: cache; types: GenericAlias
        ; asyncio: to_thread; math: lcm; importlib.resources: as_file files""",
    10: """typing: Concatenate ParamSpec TypeAlias TypeGuard is_typeddict; itertools: pairwise
        ; contextlib: aclosing; dataclasses: KW_ONLY; types: EllipsisType NoneType UnionType""",
    11: """tomllib wsgiref.types importlib.resources.abc; datetime: UTC; contextlib: chdir
        ; enum: EnumType ReprEnum StrEnum member nonmember verify; asyncio: Runner TaskGroup timeout
        ; typing: LiteralString Never NotRequired Required Self TypeVarTuple Unpack assert_never
        assert_type dataclass_transform get_overloads reveal_type""",
    12: """typing: TypeAliasType override; itertools: batched; collections.abc: Buffer
        ; types: get_original_bases; math: sumprod""",
    13: "typing: NoDefault ReadOnly TypeIs is_protocol; warnings: deprecated; copy: replace",
    14: "annotationlib compression concurrent.interpreters string.templatelib",
    15: "profiling; typing: TypeForm disjoint_base",
}
_REMOVED = {
    9: "dummy_threading; fractions: gcd",
    10: """formatter parser symbol
        ; collections: Callable Hashable Iterable Iterator Mapping MutableMapping MutableSequence
        MutableSet Sequence Set Sized""",
    11: "binhex; asyncio: coroutine; inspect: formatargspec getargspec",
    12: """asynchat asyncore distutils imp smtpd; pkgutil: ImpImporter
        ; configparser: SafeConfigParser""",
    13: """aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nis nntplib ossaudiodev pipes
        sndhdr spwd sunau telnetlib uu xdrlib typing.io typing.re""",
    14: "ast: Bytes NameConstant Num Str; pkgutil: find_loader get_loader",
    15: "sre_compile sre_constants sre_parse",
}
_UNLISTED = ("__main__", "test")
_ONLY_ON_WINDOWS = ("_overlapped", "_winapi", "msilib", "msvcrt", "nt", "winreg", "winsound")
_NOT_ON_WINDOWS = ("fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty")


def _by_name(table: dict[int, str]) -> dict[str, tuple[int, int]]:
    rows = ((minor, row.rpartition(":")) for minor in table for row in table[minor].split(";"))
    return {
        f"{module.strip()}.{name}".lstrip("."): (3, minor)
        for minor, (module, _, names) in rows
        for name in names.split()
    }


ADDED_IN, REMOVED_IN = _by_name(_ADDED), _by_name(_REMOVED)


def is_standard(dotted: str) -> bool:
    """Whether some release of Python 3 has the module, or the package that it is in."""
    top = dotted.partition(".")[0]
    return any(top in names for names in (sys.stdlib_module_names, ADDED_IN, REMOVED_IN, _UNLISTED))


def is_removed(dotted: str, version: tuple[int, ...]) -> bool:
    return dotted in REMOVED_IN and version >= REMOVED_IN[dotted]


def is_lacking(dotted: str, version: tuple[int, ...], *, on_windows: bool) -> bool:
    """Whether a standard module or name is known to be absent from that Python."""
    is_in_range = ADDED_IN.get(dotted, ()) <= version and not is_removed(dotted, version)
    return not is_in_range or dotted in (_NOT_ON_WINDOWS if on_windows else _ONLY_ON_WINDOWS)
