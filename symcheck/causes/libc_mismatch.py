"""Built for glibc and run on musl, or the reverse."""

import re
from collections.abc import Iterator

from symcheck.causes.cause import Cause, Explanation
from symcheck.evidence.case import Case, names_of
from symcheck.formats.elf.symbols import Image
from symcheck.loading.failures import Failure, NotFound, Refused, Unresolved
from symcheck.loading.objects import Loaded
from symcheck.remedies.rebuilding import rebuild_fix
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "libc-mismatch",
    "built for glibc and run on musl, or the reverse",
    """\
Alpine uses musl, and nearly every other distribution uses glibc. Their binaries do not mix: wheels
tagged `manylinux` are for glibc, and those tagged `musllinux` for musl. musl answers to the name
`libc.so.6`, so the failure there is a missing symbol, or a missing `ld-linux`.

Install the wheel with the right tag, rebuild on this system, or change the base image.""",
)

MUSL_NAME = re.compile(r"libc\.so$|libc\.musl-|ld-musl-")


def headline(*, on_musl: bool) -> str:
    return "was built for {}, but this system uses {}".format(
        *("glibc", "musl")[:: 1 if on_musl else -1]
    )


def ways_out(rebuild: Fix, *, on_musl: bool) -> Fix:
    return any_of(Fix(f"install the `{'musllinux' if on_musl else 'manylinux'}` wheel"), rebuild)


def explain(case: Case) -> Iterator[Explanation]:
    on_musl = case.target.system.is_musl
    for owner in dict.fromkeys(filter(None, map(_owner_of, case.pending))):
        failures = [failure for failure in case.pending if _owner_of(failure) is owner]
        own = _glibc_failures(case, failures) if on_musl else _musl_failures(owner, failures)
        if own:
            finding = CAUSE.finding(
                case.about(owner, headline(on_musl=on_musl)),
                "likely" if on_musl and not _is_for_glibc(owner.image) else "proven",
                symbols=names_of(own),
                notes=[
                    f"it is linked against {', '.join(owner.image.needed)}"
                    * bool(owner.image.needed)
                ],
                fix=ways_out(rebuild_fix(case, owner, "on this system"), on_musl=on_musl),
                subject=owner.path,
            )
            yield Explanation(finding, own)


def _musl_failures(owner: Loaded, failures: list[Failure]) -> list[Failure]:
    def is_musl(failure: Failure) -> bool:
        if isinstance(failure, Refused):  # glibc's libc.so is a linker script
            return failure.path.endswith("/libc.so")
        return isinstance(failure, NotFound) and bool(MUSL_NAME.match(failure.name))

    return list(filter(is_musl, failures)) if any(map(MUSL_NAME.match, owner.image.needed)) else []


def _glibc_failures(case: Case, failures: list[Failure]) -> list[Failure]:
    def is_glibc(failure: Failure) -> bool:
        if isinstance(failure, Unresolved):
            by_version = (failure.reference.version or "").startswith("GLIBC_")
            return by_version or "glibc" in case.session.catalogue.having(failure.reference.name)
        return isinstance(failure, NotFound) and failure.name.startswith(("ld-linux", "ld64"))

    return list(filter(is_glibc, failures))


def _is_for_glibc(image: Image) -> bool:
    return "libc.so.6" in image.needed or any(n.startswith("ld-linux") for n in image.needed)


def _owner_of(failure: Failure) -> Loaded | None:
    return failure.consumer if isinstance(failure, NotFound | Refused) else failure.owner
