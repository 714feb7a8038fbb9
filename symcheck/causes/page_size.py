"""The file is laid out for smaller pages than the kernel's."""

from collections.abc import Iterator

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.evidence.leads.lead import Lead, Suspicion
from symcheck.evidence.log_case import LogCase
from symcheck.remedies import confirming
from symcheck.report import Fix
from symcheck.report.types import any_of

CAUSE = Cause(
    "page-size",
    "`explain` only: built for smaller memory pages than the kernel's",
    """\
Kernels for aarch64 and ppc64le may have pages of 16 or 64 KiB: those of Asahi Linux, the Raspberry
Pi 5 and NVIDIA's Grace do. A library whose segments are aligned to 4 KiB cannot be mapped there.
The linker's default or an old patchelf is the usual reason. jemalloc fixes a page size when it is
configured, and refuses a larger one.

Link with `-Wl,-z,max-page-size=65536`, which suits every kernel. If `getconf PAGESIZE` prints 4096,
the file is damaged instead: see `corrupt-file`.""",
)


@CAUSE.on(Suspicion.SMALL_PAGES)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    fix = Fix("link it with", link_flags=("-Wl,-z,max-page-size=65536",))
    if case.library == "jemalloc":
        fix = Fix("configure its jemalloc with `--with-lg-page=16`")
    yield Explanation(
        "built for smaller memory pages than this kernel's",
        Basis.POSSIBLE,
        notes=[confirming.by_command("getconf PAGESIZE", "prints more than 4096")],
        fix=any_of(fix, Fix("install a later release, or boot a kernel with 4 KiB pages")),
    )
