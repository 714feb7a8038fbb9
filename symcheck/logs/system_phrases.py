"""What loaders and linkers say. Where two phrases match the same text, the first one counts."""

from symcheck.logs.kinds import Dialect
from symcheck.logs.kinds import ErrorKind as Kind
from symcheck.logs.phrases import Phrase

_VERSION = r"(?:, version |@@?)(?P<version>[\w.+-]{1,100}+)"


def _about_file(kind: Kind, keyword: str, pattern: str | None = None) -> Phrase:
    return Phrase(kind, keyword, pattern or keyword, Dialect.GLIBC, subject="path")


def _musl(kind: Kind, keyword: str, pattern: str) -> Phrase:
    return Phrase(kind, keyword, pattern, Dialect.MUSL)


def _macos(kind: Kind, keyword: str, pattern: str, then: str | None = None) -> Phrase:
    return Phrase(kind, keyword, pattern, Dialect.MACOS, then=then)


def _windows(kind: Kind, keyword: str, pattern: str, then: str | None = None) -> Phrase:
    return Phrase(kind, keyword, pattern, Dialect.WINDOWS, then=then)


_LINKER = (
    Phrase(
        Kind.UNDEFINED_REFERENCE,
        "undefined reference",
        r"[Uu]ndefined reference to (?:symbol )?<q>(?P<name>)",
        then=rf"(?:{_VERSION})?<q>",
    ),
    Phrase(
        Kind.UNDEFINED_REFERENCE,
        "undefined symbol",
        r"\b(?:lld|ld|mold): error: undefined symbol: (?P<name>)",
    ),
    _macos(
        Kind.UNDEFINED_REFERENCE,
        "referenced from",
        r'"(?P<name>)(?=[^"\n]{1,1000}+", referenced from)',
        then=r'", referenced from:',
    ),
    _windows(
        Kind.UNDEFINED_REFERENCE,
        "unresolved external",
        r'unresolved external symbol (?:"(?P<symbol>[^"\n]{1,1000}+)"|(?:__imp_)?(?P<name>))',
    ),
    Phrase(
        Kind.LINK_LIBRARY_NOT_FOUND, "find -l", r"(?:cannot|unable to) find -l(?P<library>:?<file>)"
    ),
    Phrase(
        Kind.LINK_LIBRARY_NOT_FOUND,
        "find library -l",
        r"unable to find library -l(?P<library>:?<file>)",
    ),
    _macos(
        Kind.LINK_LIBRARY_NOT_FOUND, "found for -l", r"library not found for -l(?P<library><file>)"
    ),
)

_GLIBC = (
    Phrase(
        Kind.UNDEFINED_SYMBOL,
        "undefined symbol",
        r"[Uu]ndefined symbol(?: ?: ?| )<q>(?P<name>)",
        Dialect.GLIBC,
        subject="path",
        then=rf"(?:{_VERSION})?(?: ?\((?P<path>[./]<file>)\))?",  # `ldd -r` puts the file last
    ),
    Phrase(
        Kind.UNDEFINED_SYMBOL,
        "not defined in file",
        r"symbol (?P<name>)(?=[\w\n]{1,4096}+,? version \S{1,100}+ not defined)",
        Dialect.GLIBC,
        subject="path",
        then=r",? version (?P<version>\S++) not defined in file (?P<library><file>)"
        r"(?: with link time reference)?",
    ),
    Phrase(
        Kind.LIBRARY_NOT_FOUND,
        "cannot open shared",
        r"cannot open shared obj(?:ect(?: file)?)?+"
        r"(?!: (?:Permission|Too many|Operation not)|\): ignored)"
        r"(?:: No such file or directory)?",
        Dialect.GLIBC,
        subject="library",
    ),
    Phrase(
        Kind.LIBRARY_NOT_FOUND,
        ".so",
        r"无法打开共享[对目][象标]文件|共有オブジェクトファイルを開けません"
        r"|[Kk]ann die Shared-Object-Datei nicht öffnen|Ne peut ouvrir le fichier d'objet partagé"
        r"|no se puede abrir el (?:archivo|fichero) del objeto compartido",
        Dialect.GLIBC,
        subject="library",
    ),
    Phrase(
        Kind.LIBRARY_NOT_FOUND,
        "=> not found",
        r"(?<!\S)(?P<library><file>) => not found",
        Dialect.GLIBC,
        fatal=False,  # ldd does not know what Python will have loaded by then
    ),
    _about_file(
        Kind.VERSION_NOT_FOUND,
        "not found",
        r"(?:version <q>|(?<![\w.])(?=(?:GLIBC|GLIBCXX|CXXABI)_))"
        r"(?P<version>[A-Za-z][\w.+-]{0,100}[\d_][\w.+-]{0,100}+)<q> not found"
        r"(?: \(required by (?P<required_by>[^()\n]{1,1000}+)\)?)?",
    ),
    _about_file(  # the same, where a terminal or a title has cut the line short
        Kind.VERSION_NOT_FOUND,
        "version `",
        r"(?<=:\s)version `(?P<version>(?:GLIBC|GLIBCXX|CXXABI)_<number>)['`]"
        r"(?=(?:[^\S\n]no?t?(?:[^\S\n]fo?u?n?)?)?[^\w\n]{0,9}+$)",
    ),
    _about_file(Kind.STATIC_TLS, "static TLS", r"cannot allocate memory in static TLS(?: block)?"),
    _about_file(Kind.STATIC_TLS, "static TLS", r"cannot load any more object with static TLS"),
    _about_file(
        Kind.EXECUTABLE_STACK,
        "executable stack",
        r"cannot enable executable stack(?: as shared object requires)?"
        r"(?:: (?:Invalid argument|Permission denied))?",
    ),
    _about_file(
        Kind.WRONG_ARCHITECTURE, "wrong ELF class", r"wrong ELF class(?:: (?P<found>ELFCLASS\d++))?"
    ),
    _about_file(
        Kind.WRONG_ARCHITECTURE,
        "ELF file",
        r"ELF file(?: data encoding not \w++-endian| OS ABI invalid| ABI version invalid)",
    ),
    _about_file(Kind.MISSING_INSTRUCTIONS, "CPU ISA level is lower than required"),
    _about_file(Kind.PAGE_SIZE, "ELF load command alignment not page-aligned"),
    _about_file(Kind.DAMAGED_FILE, "invalid ELF header"),
    _about_file(Kind.DAMAGED_FILE, "file too short", r"(?<=:\s)file too short"),
    _about_file(Kind.DAMAGED_FILE, "cannot read file data"),
    _about_file(Kind.DAMAGED_FILE, "nonzero padding in e_ident"),
    _about_file(Kind.DAMAGED_FILE, "only ET_DYN and ET_EXEC can be loaded"),
    _about_file(Kind.DAMAGED_FILE, "unexpected reloc type", r"unexpected reloc type \w++"),
    _about_file(
        Kind.DAMAGED_FILE, "unsupported version", r"unsupported version \d++ of Ver\w++ record"
    ),
    _about_file(
        Kind.DAMAGED_FILE,
        "ELF load command",
        r"ELF load command (?:\S++ not (?:page-|properly )aligned|past end of file)",
    ),
    _about_file(
        Kind.DAMAGED_FILE,
        "ELF file",
        r"ELF file(?:'s phentsize not the expected size| version (?:ident )?does not match)",
    ),
    _about_file(
        Kind.DAMAGED_FILE,
        "object file has no",
        r"object file has no (?:loadable segments|dynamic section)",
    ),
    _about_file(
        Kind.DAMAGED_FILE,
        "cannot dynamically load",
        r"cannot dynamically load (?:position-independent )?executable",
    ),
    _about_file(
        Kind.DAMAGED_FILE, "Inconsistency detected", r"Inconsistency detected by ld\.so<rest>"
    ),
    _about_file(Kind.LOAD_REFUSED, "failed to map segment from shared object"),
    _about_file(Kind.LOAD_REFUSED, "cannot restore segment prot after reloc"),
    _about_file(Kind.DAMAGED_FILE, "cannot be dlopen", r"shared object cannot be dlopen\(\)ed"),
    _about_file(
        Kind.LOAD_REFUSED,
        "cannot open shared",
        r"cannot open shared object file: (?:Permission denied|Too many open files"
        r"|Operation not \w++)",
    ),
)

_RELOCATING = r"Error relocating (?P<path><file>): "
_NEEDED_BY = r"(?: \(needed by (?P<required_by>[^()\n]{1,1000}+)\))?"
_MUSL = (
    _musl(
        Kind.STATIC_TLS,
        "Error relocating",
        _RELOCATING + r"(?:(?:\(null\)|(?P<symbol><file>))?: )?"
        r"initial-exec TLS resolves to dynamic definition"
        r"(?: in (?P<library><file>))?",
    ),
    _musl(Kind.DAMAGED_FILE, "Error relocating", _RELOCATING + r"unsupported relocation type \d++"),
    Phrase(
        Kind.UNDEFINED_SYMBOL,
        "Error relocating",
        _RELOCATING + "(?P<name>)",
        Dialect.MUSL,
        then=r": symbol not found",
    ),
    _musl(
        Kind.WRONG_ARCHITECTURE,
        "Error loading shared",
        r"Error loading shared library (?P<path><file>): Exec format error" + _NEEDED_BY,
    ),
    _musl(
        Kind.LOAD_REFUSED,
        "Error loading shared",
        r"Error loading shared library (?P<path><file>): "
        r"(?:Operation not permitted|Permission denied)",
    ),
    _musl(
        Kind.LIBRARY_NOT_FOUND,
        "Error loading shared",
        r"Error loading shared library (?P<library><file>)(?:: No such file or directory)?"
        + _NEEDED_BY,
    ),
)

_UUID = r"(?:<[^<>\n]{1,40}+> )?"
_DLOPEN = r"dlopen\((?P<path>[^,\n]{1,1000}+), \w++\): "
_REFERENCED = (
    rf"(?: Referenced from: {_UUID}<q>(?P<required_by><file>)<q>(?: \(which[^()]{{0,80}}+\))?)?"
)
_OTHER_ARCHITECTURE = (
    r"(?:incompatible architecture(?: \(have \(?<q>(?P<found>[\w,]++)<q>\)?,"
    r" need \(?<q>(?P<version>\w++)<q>\)?\)?)?|mach-o, but wrong architecture"
    r"|no matching architecture in universal wrapper|not a mach-o file|unknown file type)"
)
# dyld lists every file that it tried. The list ends where another message starts.
_TRIED = r"(?:(?!dlopen\(|Error:)[\s\S]){0,3000}?"
_MACOS = (
    _macos(
        Kind.WRONG_ARCHITECTURE,
        "Library not loaded",
        r"(?:dlopen\([^,\n]{1,1000}+, \w++\): )?Library not loaded: <q>(?P<path><file>)<q>"
        + (_REFERENCED + _TRIED + _OTHER_ARCHITECTURE),
    ),
    _macos(Kind.UNDEFINED_SYMBOL, "missing symbol called", r"missing symbol called"),
    _macos(Kind.WRONG_ARCHITECTURE, "dlopen(", _DLOPEN + _TRIED + _OTHER_ARCHITECTURE),
    _macos(Kind.WRONG_ARCHITECTURE, "mach-o", r"mach-o file, but is an " + _OTHER_ARCHITECTURE),
    _macos(Kind.LOAD_REFUSED, "dlopen(", _DLOPEN + _TRIED + r"code signature[^\n)]{0,200}+"),
    _macos(
        Kind.UNDEFINED_SYMBOL,
        "symbol not found",
        rf"(?:{_DLOPEN})?(?:Symbol not found: ?|symbol not found(?: in flat namespace|:) )"
        r"\(?<q>(?P<name>)",
        then=rf"<q>\)?{_REFERENCED}(?: Expected in: {_UUID}"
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

_DLL_LOAD = r"DLL load failed(?: while importing (?P<module>[\w.]++))?(?: with error code -?\d++)?"
_ERROR_LOADING = (
    r'(?:[^\n"]{0,200}?\s{0,4}Error loading <q>(?P<path><dll>)<q>(?: or one of its dependencies)?)?'
)
_NO_MODULE = (
    r"(?:The specified module could not be found|找不到指定的模[块組]|지정된 모듈"
    r"|Das angegebene Modul|Le module sp|No se puede encontrar el m|\w{2} найден указанный модуль"
    r"|指定されたモジュール|N.o foi poss.vel encontrar o m|Impossibile trovare il modulo)"
)
_NO_PROCEDURE = (
    r"(?:The specified procedure could not be found|找不到指定的程序|지정된 프로시저"
    r"|Die angegebene Prozedur|La proc.dure sp|No se encontr. el proc"
    r"|\w{2} найдена указанная процедура"
    r"|指定されたプロシージャ|N.o foi poss.vel encontrar o proc|Impossibile trovare la procedura)"
)
_WINDOWS = (
    _windows(Kind.WINDOWS_MODULE_NOT_FOUND, "DLL load failed", rf"{_DLL_LOAD}: {_NO_MODULE}"),
    _windows(Kind.WINDOWS_PROCEDURE_NOT_FOUND, "DLL load failed", rf"{_DLL_LOAD}: {_NO_PROCEDURE}"),
    _windows(Kind.WRONG_ARCHITECTURE, "DLL load failed", rf"{_DLL_LOAD}: %1<rest>"),
    _windows(Kind.WINDOWS_LOAD_FAILED, "DLL load failed", rf"{_DLL_LOAD}(?::[^\n.]{{0,200}}+)?"),
    *(
        _windows(kind, "Error ]", rf"\[(?:Win)?Error {codes}\](?: {meaning})?{_ERROR_LOADING}")
        for kind, codes, meaning in (
            (Kind.WINDOWS_MODULE_NOT_FOUND, "126", _NO_MODULE),
            (Kind.WINDOWS_PROCEDURE_NOT_FOUND, "127", _NO_PROCEDURE),
            (Kind.WRONG_ARCHITECTURE, "193", r"%1 is not a valid Win32 application"),
            (Kind.WINDOWS_LOAD_FAILED, "(?:182|1114)", r"[^\n.]{0,200}+"),
        )
    ),
    _windows(
        Kind.WINDOWS_MODULE_NOT_FOUND,
        "Could not find module",
        r"Could not find module <q>(?P<path><dll>)<q>(?: \(or one of its dependencies\))?",
    ),
    _windows(
        Kind.WINDOWS_MODULE_NOT_FOUND,
        "cannot proceed because",
        r"code execution cannot proceed because (?P<library><dll>) was not found",
    ),
    _windows(
        Kind.WINDOWS_PROCEDURE_NOT_FOUND,
        "procedure entry point",
        r"procedure entry point (?P<symbol>\S{1,1000}+) could not be located"
        r"(?: in the dynamic link library (?P<path><dll>))?",
    ),
)

_ANDROID = (
    Phrase(
        Kind.UNDEFINED_SYMBOL,
        "cannot locate symbol",
        r'cannot locate symbol "(?P<symbol>\w++)"(?: referenced by "(?P<path><file>)")?',
    ),
    Phrase(
        Kind.LIBRARY_NOT_FOUND,
        "dlopen failed",
        r'dlopen failed: library "(?P<library><file>)" not found',
    ),
)

SYSTEM_PHRASES = (*_LINKER, *_GLIBC, *_MUSL, *_ANDROID, *_MACOS, *_WINDOWS)
