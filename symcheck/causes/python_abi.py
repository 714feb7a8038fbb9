"""The file was built for another CPython."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.evidence.entry_points import entry_points, expected_entries, module_name
from symcheck.loading.failures import NotFound
from symcheck.loading.objects import Loaded
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "python-abi",
    "built for another CPython: version, debug, free-threaded, a removed function, the wrong tag",
    """\
An extension fits one minor version of CPython, and one kind of build, unless it keeps to the stable
ABI. Python does not even see a file that is tagged for another: the error is `No module named`.

Rebuild it with the Python that will import it. If it was, the source uses a function that this
version has removed, which usually means C files from an old Cython or SWIG: generate them again.
An extension should not link libpython at all.""",
)

C_API_NAME = re.compile(r"_?Py(?:_|[A-Z][A-Za-z0-9]*_|Exc_|thon)|_Py[A-Z]\w+$")
# Names that only a special build has, with what that build is called.
SPECIAL_BUILDS = {
    r"_Py_(RefTotal|NegativeRefcount|(INC|DEC)REF_(Inc|Dec)RefTotal|AddToAllObjects)$"
    r"|_PyObject_Debug(Malloc|Free)$|\w+TraceRefs(_64)?$": "a debug build of Python",
    r"_Py_(MergeZeroLocalRefcount|DecRefShared\w*|ThreadId|atomic_\w+)$"
    r"|PyUnstable_Module_SetGIL$": "a free-threaded Python",
    r"PyFPE_": "a Python configured `--with-fpectl`",
    r"_?Py(String|Int|CObject|UnicodeUCS[24])_|Py_InitModule4|_Py_ZeroStruct$": "Python 2",
}
_TAG = re.compile(r"\.(?:cpython-(\d)(\d+)([a-z]*)|pypy|graalpy)[\w-]*\.so$")
_NOT_CPYTHON = re.compile(r"PyArray_|PyUFunc_|PyInit_")


def special_build(symbol: str) -> str | None:
    return next(
        (build for pattern, build in SPECIAL_BUILDS.items() if re.match(pattern, symbol)), None
    )


def headline(built: str | None, release: str) -> str:
    return f"was built for {built or 'another Python'}, but this is {release}"


def is_c_api(name: str) -> bool:
    return bool(C_API_NAME.match(name)) and not _NOT_CPYTHON.match(name)


def explain_library(case: Case) -> Iterator[Explanation]:
    """It is linked against the libpython of another version."""
    interpreter = case.target.interpreter
    for failure in case.failures(NotFound):
        named = re.match(r"libpython(\d\.\d+)([a-z]*)\.so", failure.name)
        if named and (named[1], named[2]) != (
            interpreter.series,
            interpreter.abi_flags * (interpreter.version >= (3,)),
        ):
            owner = failure.consumer
            symbols = case.unresolved(is_c_api).get(owner, []) if owner else []
            finding = CAUSE.finding(
                case.about(
                    owner,
                    headline(f"Python {named[1]}{named[2]}", interpreter.release),
                ),
                "likely",
                symbols=names_of(symbols),
                notes=[f"it is linked against `{failure.name}`; an extension needs no libpython"],
                fix=_ways_out(case, owner, f"Python {named[1]}"),
                subject=owner.path if owner else None,
            )
            yield Explanation(finding, [failure, *symbols])


def explain_symbols(case: Case) -> Iterator[Explanation]:
    from symcheck.evidence import history

    catalogue, release = case.session.catalogue, case.target.interpreter.release
    for owner, failures in case.unresolved(is_c_api).items():
        having = {name: catalogue.having(name).get("cpython", ()) for name in names_of(failures)}
        # A name that no CPython has may be the project's own, unless it looks private.
        own = [
            f
            for f in failures
            if having[name := f.reference.name]
            or special_build(name)
            or name[0] == "_"
            or _has_kin(case, name)
        ]
        names = names_of(own)
        if not names:
            continue
        built = _tagged_for(owner.path) if not _has_our_suffix(case, owner.path) else None
        built = built or next(filter(None, map(special_build, names)), None)
        fitting = [
            v for v in having[names[0]] if all(v in having[name] for name in names if having[name])
        ]
        built = built or (f"Python {history.span(fitting)}" if fitting else None)
        notes = [history.lifetime(catalogue, "cpython", "Python", name) for name in names[:2]]
        if (
            _TAG.search(owner.path)
            and _has_our_suffix(case, owner.path)
            and not special_build(names[0])
        ):
            notes.append(
                "its name says that it was compiled here, so its source is out of date; "
                "if Cython or SWIG wrote that, generate it again with a current one"
            )
        finding = CAUSE.finding(
            case.about(owner, headline(built, release)),
            "likely",
            symbols=names,
            notes=notes,
            fix=_ways_out(case, owner, built),
            subject=owner.path,
        )
        yield Explanation(finding, own)


def inspect(case: Case) -> Iterator[Explanation]:
    """A module that dlopen takes, but that this Python would never import."""
    root, interpreter = case.root, case.target.interpreter
    if root is None or not case.is_readable or case.target.system.lacks_python:
        return
    name, built = module_name(root.path), _tagged_for(root.path)
    if built and not _has_our_suffix(case, root.path) and entry_points(root.image):
        suffix = root.file_name[len(root.file_name.partition(".")[0]) :]
        accepted = ", ".join(interpreter.suffixes)
        note = f"its name ends in `{suffix}`, and this Python imports only {accepted}"
        error = f"No module named {name!r}"
    elif built := _other_major(case, root, name):
        entry = expected_entries(name, interpreter.version)[0]
        note, error = (
            f"it has that version's init function, and not `{entry}`",
            missing_entry_error(entry),
        )
    else:
        return
    if any(is_c_api(symbol) for symbol in names_of(case.attempt.failures.values())):
        return  # its symbols have told the same story
    message = case.about(root, headline(built, interpreter.release))
    fix = _ways_out(case, root, built)
    finding = CAUSE.finding(message, "proven", notes=[note], fix=fix, subject=root.path)
    yield Explanation(finding, import_error=error)


def missing_entry_error(entry: str) -> str:
    kind = "init" if entry.startswith("init") else "module export"
    return f"dynamic module does not define {kind} function ({entry})"


def _other_major(case: Case, root: Loaded, name: str) -> str | None:
    """Python 2's module on Python 3, or the reverse."""
    version, defines = case.target.interpreter.version, root.image.symbols.defines
    other = (3,) if version < (3,) else (2,)
    if any(map(defines, expected_entries(name, version))):
        return None
    return f"Python {other[0]}" if defines(expected_entries(name, other)[0]) else None


def _tagged_for(path: str) -> str | None:
    tag = _TAG.search(path)
    if tag is None:
        return None
    if tag[1] is None:
        return "another implementation of Python"
    kind = "free-threaded " * ("t" in tag[3]) + "debug " * ("d" in tag[3])
    return f"{kind}Python {tag[1]}.{tag[2]}"


def _has_our_suffix(case: Case, path: str) -> bool:
    name = os.path.basename(path)
    return name[len(name.partition(".")[0]) :] in case.target.interpreter.suffixes


def _has_kin(case: Case, name: str) -> bool:
    """Whether the interpreter has others of that family, as for a macro that has been removed."""
    prefix = name[: name.index("_", 2) + 1] if "_" in name[2:] else name
    scope = case.attempt.load.before.global_scope
    return any(
        found.startswith(prefix) for lib in scope[:3] for found in lib.image.symbols.search(prefix)
    )


def _ways_out(case: Case, owner: Loaded | None, built: str | None) -> Fix:
    from symcheck.remedies.rebuilding import rebuild_fix

    rebuild = rebuild_fix(case, owner, f"with {case.target.interpreter.path}")
    if built and "debug build" in built:
        rebuild = replace(rebuild, remove_flags=("-DPy_DEBUG", "-DPy_REF_DEBUG"))
    if not built:
        return rebuild
    return any_of(rebuild, Fix(f"run it with {built}", commands=_get_python(case, built)))


def _get_python(case: Case, built: str) -> tuple[str, ...]:
    """The command that installs the newest of those versions, by the tool that this one came by."""
    named = re.fullmatch(r"Python (?:[\d.]+ (?:to|or) )?(3\.\d+)", built)
    if named is None:
        return ()
    if case.target.is_conda:
        return (f"conda create --name py{named[1]} python={named[1]}",)
    by_pyenv = "/.pyenv/" in case.target.interpreter.base_prefix
    return (f"{'pyenv' if by_pyenv else 'uv python'} install {named[1]}",)
