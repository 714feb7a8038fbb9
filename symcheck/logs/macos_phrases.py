"""What dyld and Apple's linker say."""

from symcheck.logs.kinds import Dialect
from symcheck.logs.kinds import ErrorKind as Kind
from symcheck.logs.phrases import Phrase


def _macos(kind: Kind, keyword: str, pattern: str, then: str | None = None) -> Phrase:
    return Phrase(kind, keyword, pattern, Dialect.MACOS, then=then)


_UUID = r"(?:<[^<>\n]{1,40}+> )?"
_DLOPEN = r"dlopen\((?P<path>[^,\n]{1,1000}+), \w++\): "
_REFERENCED = (
    rf"(?: Referenced from: {_UUID}<q>(?P<required_by><file>)<q>"
    r"(?: \((?:which was )?built for (?:macOS|Mac OS X) (?P<found><number>)[^()]{0,80}+\))?)?"
)
_OTHER_ARCHITECTURE = (
    r"(?:(?:in|missing )compatible architecture(?: \(have \(?<q>(?P<found>[\w,]++)<q>\)?,"
    r" need \(?<q>(?P<version>\w++)<q>\)?\)?)?|mach-o, but wrong architecture"
    r"|no matching architecture in universal wrapper|not a mach-o file|unknown file type"
    r"|slice is not valid mach-o file|incompatible platform|mach-o, but built for simulator)"
)
# dyld lists every file that it tried. The list ends where another message starts.
_TRIED = r"(?:(?!dlopen\(|Error:)[\s\S]){0,3000}?"
_NOT_LOADED = (
    r"(?:dlopen\([^,\n]{1,1000}+, \w++\): )?Library not loaded: <q>(?P<path><file>)<q>"
    + _REFERENCED.replace("(?P<found>", "(?:")
)
# Why a file that is there was passed over. Any of these says more than the places without one.
_REASONS = (
    (
        Kind.DAMAGED_FILE,
        r"(?:duplicate (?:LC_RPATH|linked dylib) '[^'\n]{0,1000}+'|missing LC_UUID load command"
        r"|extends beyond end of file|truncated mach-o error|file too short|malformed mach-o"
        r"|cannot link against bundle|mis-aligned LINKEDIT|__DATA_CONST segment missing)",
    ),
    (
        Kind.BAD_SIGNATURE,
        r"(?:(?:missing )?code signature|library load disallowed by system policy)"
        r"(?:[^\n()']{0,200}+'[^'\n]{0,1000}+'|[^\n()']{0,200}+\([^\n()]{0,1000}+\))?"
        r"[^\n()]{0,200}+",
    ),
    (Kind.NEWER_FORMAT, r"(?:load command 0x8\w++ is unknown|unknown required load command \w++)"),
    (Kind.WRONG_ARCHITECTURE, _OTHER_ARCHITECTURE),
    (
        Kind.VERSION_NOT_FOUND,
        r"Incompatible library version: \S{1,400}+ requires version (?P<version><number>)<rest>",
    ),
)
MACOS_PHRASES = (
    _macos(
        Kind.UNDEFINED_REFERENCE,
        "referenced from",
        r'"(?P<name>)(?=[^"\n]{1,1000}+", referenced from)',
        then=r'", referenced from:',
    ),
    _macos(
        Kind.LINK_LIBRARY_NOT_FOUND, "found for -l", r"library not found for -l(?P<library><file>)"
    ),
    *(
        _macos(kind, keyword, start + _TRIED + reason)
        for kind, reason in _REASONS
        for keyword, start in (("Library not loaded", _NOT_LOADED), ("dlopen(", _DLOPEN))
    ),
    _macos(Kind.UNDEFINED_SYMBOL, "missing symbol called", r"missing symbol called"),
    _macos(Kind.WRONG_ARCHITECTURE, "mach-o", r"mach-o file, but is an " + _OTHER_ARCHITECTURE),
    _macos(Kind.DAMAGED_FILE, "duplicate LC_RPATH", r"(?<=\()duplicate LC_RPATH<rest>"),
    _macos(Kind.BAD_SIGNATURE, "Code Signature Invalid", r"SIGKILL \(Code Signature Invalid\)"),
    _macos(
        Kind.UNDEFINED_SYMBOL,
        "symbol not found",
        rf"(?:{_DLOPEN})?(?:Symbol not found: ?|symbol not found(?: in flat namespace|:) )"
        r"\(?<q>(?P<name>)",
        then=rf"<q>\)?;?{_REFERENCED}(?:;? Expected in: {_UUID}"
        r"(?:flat namespace|dynamic lookup|(?P<library><file>)))?",
    ),
    _macos(
        Kind.LIBRARY_NOT_FOUND,
        "Library not loaded",
        rf"(?:{_DLOPEN})?Library not loaded: <q>(?P<library><file>)<q>{_REFERENCED}",
    ),
    _macos(
        Kind.LIBRARY_NOT_FOUND,
        "dlopen(",
        r"dlopen\((?P<library>[^,\n]{1,1000}+), \w++\): "
        r"(?:image not found|tried: '[^'\n]{1,1000}+' \(no such file[^()]{0,40}+\))",
    ),
)
