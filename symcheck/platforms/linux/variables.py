"""Whether a library's segments have room for its variables."""

from collections.abc import Iterator

from symcheck.loading.failures import Refusal, Refused
from symcheck.loading.objects import Loaded
from symcheck.platforms.linux.process import elf_of
from symcheck.platforms.linux.versions import refuse
from symcheck.wording import count


def check_variables(loaded: Loaded) -> Iterator[Refused]:
    """Report a crash. The loader maps such a file, but none of its code can safely run."""
    if lost := elf_of(loaded).lost_variable_bytes:
        detail = (
            f"{count(lost, 'byte')} of `.bss` lie outside its segments, as after `strip` on a "
            "badly patched file; code that uses them crashes or corrupts memory"
        )
        yield refuse(loaded, None, Refusal.LOST_VARIABLES, detail)._replace(verdict="crashes")
