"""The file is laid out for smaller pages than the kernel's."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from symcheck.causes.cause import Basis, Cause, Explanation
from symcheck.context.log_case import LogCase
from symcheck.leads.lead import Lead, Suspicion
from symcheck.remedies import confirming
from symcheck.report.types import Fix, any_of
from symcheck.wording import listing

if TYPE_CHECKING:
    from symcheck.context.wheel_case import WheelCase

CAUSE = Cause(
    "page-size",
    "built for smaller memory pages than the kernel's",
    """\
Kernels for aarch64 and ppc64le may have pages of 16 or 64 KiB: those of Asahi Linux, the Raspberry
Pi 5 and NVIDIA's Grace do. A library whose segments are aligned to 4 KiB cannot be mapped there.
The linker's default or an old patchelf is the usual reason. jemalloc fixes a page size when it is
configured, and refuses a larger one.

Link with `-Wl,-z,max-page-size=65536`, which suits every kernel. If `getconf PAGESIZE` prints 4096,
the file is damaged instead: see `corrupt-file`.""",
)


_LINK = Fix("link it with", link_flags=("-Wl,-z,max-page-size=65536",))
# The page sizes that kernels in use have, beyond 4 KiB.
_LARGER_PAGES = {"aarch64": (16, 64), "ppc64le": (64,), "ppc64": (64,), "loongarch64": (16,)}


def audit(case: "WheelCase", *_: object) -> Iterator[Explanation]:
    sizes = _LARGER_PAGES.get(case.architecture, ())
    limits = {member: image.largest_page >> 10 for member, image in case.images.items()}
    if unfit := [member for member in limits if limits[member] < max(sizes, default=0)]:
        least = min(limits[member] for member in unfit)
        refusing = " or ".join(str(size) for size in sizes if size > least)
        yield Explanation(
            f"it is laid out for {least} KiB pages, and cannot load with {refusing} KiB ones",
            Basis.SEEN,
            "warning",
            notes=[f"that goes for {listing(unfit)}"],
            fix=_LINK,
        )


@CAUSE.on(Suspicion.SMALL_PAGES)
def read_log(case: LogCase, lead: Lead) -> Iterator[Explanation]:
    fix = _LINK
    if case.library == "jemalloc":
        fix = Fix("configure its jemalloc with `--with-lg-page=16`")
    yield Explanation(
        "built for smaller memory pages than this kernel's",
        Basis.POSSIBLE,
        notes=[confirming.by_command("getconf PAGESIZE", "prints more than 4096")],
        fix=any_of(fix, Fix("install a later release, or boot a kernel with 4 KiB pages")),
    )
