"""Some of the project's own code was never compiled or linked in."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.file_case import Case
from symcheck.context.log_case import LogCase
from symcheck.evidence.symbols.project_objects import left_out_objects, other_providers, unclaimed
from symcheck.evidence.symbols.providers import family_of, idle_library, shared_scope_depth
from symcheck.frameworks import cuda
from symcheck.leads.lead import Lead, Suspicion
from symcheck.loading.failures import Failure, Unresolved, names_of
from symcheck.loading.objects import Loaded
from symcheck.remedies import confirming
from symcheck.remedies.remedy import remedy
from symcheck.report.types import Fix, Trait
from symcheck.search.definitions import defining_sources, is_inline_only
from symcheck.search.project import SOURCE_SUFFIXES
from symcheck.simulation.changes import Recompile
from symcheck.symbols import parse_name

CAUSE = Cause(
    "missing-definition",
    "the project's own code: a source left out, a key function, a static member, a template",
    """\
The symbol is declared and used, but no object in the link defines it. The usual reasons:

- A source is not in the build, often a `.cu` file, or an `#if` leaves its body out.
- A vtable or typeinfo is emitted with the class's key function, the first virtual one that is not
  inline. That function has no definition, or a base's virtual function lacks `= 0`.
- A static data member is declared in its class and defined nowhere.
- A template is defined in a source file that does not instantiate it for these types.
- A C99 `inline` function has no `extern` definition: make it `static inline`.

Build with `-g`, and symcheck names the source that refers to the symbol.""",
    Trait.NEEDS_COMPILER,
)

_HEADLINE = "uses code of its own project that nothing in it defines"
_CLASS_DATA = ("vtable", "typeinfo", "typeinfo-name", "vtt")
_MAX_NAMES, _MAX_SOURCE = 30, 1 << 20
_INSTANCE = re.compile(r"\btemplate\s++[^<\s][^;{]{0,400}+")
_ON_GPU = re.compile(r"(?i)gpu|cuda|custream|dim3|kernel|launch")


def _advice_for_symbol(name: str) -> str:
    parsed = parse_name(name)
    if parsed.kind in _CLASS_DATA:
        return (
            f"define the key function of `{parsed.qualified}`, its first virtual function that is "
            "not inline, or link the source that does"
        )
    if parsed.is_template:
        where = ", or link the `.cu` file that does" if _ON_GPU.search(name) else ""
        return f"define the template in its header, or instantiate it for these types{where}"
    if parsed.kind == "variable" and parsed.scope:
        return f"define `{parsed.qualified}` in one source file, or declare it `inline` (C++17)"
    if _ON_GPU.search(name):
        return "compile the `.cu` file that defines it with nvcc, and add its object to the link"
    return "add the source file that defines it to the build, or define it"


def explain_objects(case: Case) -> Iterator[Explanation]:
    for consumer, failures, paths in (o for o in left_out_objects(case) if not o.is_archives):
        summary = f"add {'this object' if len(paths) == 1 else 'these objects'} to the link"
        flags = (*paths, *_cuda_runtime_flags(case, paths))
        fix = remedy(case.platform, summary, Recompile(consumer.path, link_flags=flags))
        note = f"they are defined in {', '.join(map(posixpath.basename, paths))}"
        yield _explanation(case, consumer, failures, fix, [note])


def _cuda_runtime_flags(case: Case, paths: list[str]) -> list[str]:
    """Return the flags that link CUDA's runtime, if nvcc made one of the objects."""
    from symcheck.evidence.builds.link_inputs import link_inputs

    inputs = link_inputs(case.target, map(case.target.tree.locate, paths), ())
    return cuda.runtime_flags(case.target) if any(one.object.is_cuda for one in inputs) else []


def explain(case: Case) -> Iterator[Explanation]:
    """Explain symbols that the project's sources define, or that resemble the file's own."""
    providers = other_providers(case)
    for consumer, failures in case.unresolved(only_complete=True).items():
        failures = [failure for failure in failures if not failure.symbol.version]
        strays = _outside_library_sources(
            case, consumer, [f for f in failures if f in providers], providers
        )
        yield from _explain_by_sources(case, consumer, [*unclaimed(case, failures), *strays])
        if found := [f for f in failures if _is_project_symbol(case, f, providers.get(f))]:
            elsewhere = case.session.libraries.definers(found, case.path)
            if found := [failure for failure in found if failure not in elsewhere]:
                yield _explanation(case, consumer, found)


def _outside_library_sources(
    case: Case, consumer: Loaded, failures: list[Unresolved], providers: dict[Failure, Loaded]
) -> list[Unresolved]:
    """Return failures in a library's namespace whose source is not part of that library."""
    target, files = case.target, case.session.libraries.files_near(consumer.path)
    sources = defining_sources(target, files, names_of(failures))
    strays = []
    for failure in (f for f in failures if f.name in sources):
        used = [r.name for r in providers[failure].image.satisfies(consumer.image.imports)]
        if used and not defining_sources(target, [sources[failure.name]], used):
            strays.append(failure)
    return strays


def _explain_by_sources(
    case: Case, consumer: Loaded, failures: list[Unresolved]
) -> Iterator[Explanation]:
    target, files = case.target, case.session.libraries.files_near(consumer.path)
    # A template's source may be in the link already, and only the instance be lacking.
    plain = [name for name in names_of(failures) if not parse_name(name).is_template]
    sources = {} if idle_library(case, consumer) else defining_sources(target, files, plain)
    sources |= _instantiating_kernels(case, files, names_of(failures))
    if found := [failure for failure in failures if failure.name in sources]:
        paths = ", ".join(dict.fromkeys(map(target.tree.relative, sources.values())))
        summary = f"add {paths} to the build, or check any `#if` around the definition"
        addable = (path for path in sources.values() if _is_part_of_a_library(case, path))
        change = Recompile(consumer.path, sources=tuple(dict.fromkeys(addable)))
        fix = remedy(case.platform, summary, change)
        if all(is_inline_only(target, source, name) for name, source in sources.items()):
            fix = Fix(f"declare it `static inline` in {paths}: plain `inline` emits no code in C")
        yield _explanation(case, consumer, found, fix)


def _instantiating_kernels(case: Case, files: list[str], names: list[str]) -> dict[str, str]:
    """Map each template to a CUDA source that instantiates it, as an op's functor does."""
    templates = {
        name: parsed for name in names[:_MAX_NAMES] if (parsed := parse_name(name)).is_template
    }
    found = {}
    for path in filter(cuda.is_cuda_source, files if templates else ()):
        text = (
            case.target.tree.read_text(path, _MAX_SOURCE) if path.endswith(SOURCE_SUFFIXES) else ""
        )
        instances = " ".join(_INSTANCE.findall(text))
        for name, parsed in templates.items():
            words = (word.partition("<")[0] for word in (parsed.base, *parsed.scope[-1:]))
            if any(re.search(rf"\b{re.escape(word)} ?[<(]", instances) for word in words):
                found[name] = path
    return found


def _is_part_of_a_library(case: Case, source: str) -> bool:
    """Whether a source can join the link. A test or demo with a `main` cannot."""
    text = case.target.tree.read_text(source, _MAX_SOURCE)
    return not source.lower().endswith((".f", ".f90")) and not re.search(r"\bmain\s*\(", text)


def explain_by_shape(case: Case) -> Iterator[Explanation]:
    """Explain leftover symbols of a kind that libraries seldom supply, such as vtables."""
    frameworks = case.session.simulator.frameworks.values()

    def looks_own(name: str) -> bool:
        parsed = parse_name(name)
        if parsed.kind == "c":
            return bool(re.match(r"__\w+_MOD_", name))  # a Fortran module's
        if parsed.scope[:1] == ("std",) or parsed.kind == "other":
            return False
        in_framework = any(framework.has_symbol(name) for framework in frameworks)
        is_local = not parsed.scope or parsed.scope[0][:1].isupper()
        return is_local or in_framework or parsed.kind in _CLASS_DATA or parsed.is_template

    for consumer, failures in case.unresolved(looks_own, only_complete=True).items():
        elsewhere = case.session.libraries.definers(failures, case.path)
        if found := [failure for failure in failures if failure not in elsewhere]:
            yield _explanation(case, consumer, found)


def _is_project_symbol(case: Case, failure: Unresolved, provider: Loaded | None) -> bool:
    name, consumer = failure.name, failure.consumer
    nearest = (
        case.session.near_misses.nearest(name, lib.image) for lib in (consumer, provider) if lib
    )
    if any(found and found[1].kind == "template-arguments" for found in nearest):
        return True
    family = family_of(name)
    if isinstance(family, str):
        return provider is None and bool(shared_scope_depth(consumer.image, family))
    # Inline members of a library's class are in the file too, so a tie goes to the library.
    rivals = [one for one in case.scope_of(consumer) if one is provider or case.framework_of(one)]
    theirs = max((shared_scope_depth(library.image, family) for library in rivals), default=0)
    return shared_scope_depth(consumer.image, family) > theirs


def _explanation(
    case: Case,
    consumer: Loaded,
    failures: list[Unresolved],
    fix: Fix | None = None,
    notes: Sequence[str] = (),
) -> Explanation:
    names = names_of(failures)
    traced = case.traces(consumer, names)
    kinds = {
        parse_name(name).kind in _CLASS_DATA or _advice_for_symbol(name): _advice_for_symbol(name)
        for name in names[:50]
    }
    first, *others = kinds.values()
    return Explanation(
        case.about(consumer, _HEADLINE),
        Basis.LIKELY,
        notes=[*notes, *traced],
        fix=fix or Fix("; and ".join([first, *others[:2]])),
        covers=failures,
    )


@CAUSE.on(Suspicion.NOT_DEFINED, Suspicion.NOT_DEVICE_LINKED)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    name, advice, note = parse_name(case.symbol), _advice_for_symbol(case.symbol), None
    if lead.topic is Suspicion.NOT_DEVICE_LINKED:
        advice = "add the object that `nvcc -dlink` makes to the link, or compile without `-rdc`"
        note = "nvcc's device link defines it"
    elif name.kind == "c" and not case.is_at_link_time:
        advice += "; if it is a C `inline` function, make it `static inline`"
    test = confirming.by_objects(case, name.base, "shows it only as `U`, in the build's folder")
    yield Explanation(_HEADLINE, Basis.POSSIBLE, notes=[note, test], fix=Fix(advice))
