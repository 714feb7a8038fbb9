"""Which of the loader's refusals a logged message is."""

from symcheck.loading.failures import Refusal

# Words in a logged message, and the refusal that they are.
_REFUSALS = {
    "duplicate linked": Refusal.REPEATED,
    "duplicate LC_RPATH": Refusal.REPEATED,
    "against bundle": Refusal.NOT_A_LIBRARY,
    "aligned": Refusal.MISALIGNED,
    "ELF header": Refusal.BAD_HEADER,
    "executable": Refusal.NOT_A_LIBRARY,
    "ET_DYN": Refusal.NOT_A_LIBRARY,
    "reloc": Refusal.RELOCATION,
    "dlopen()ed": Refusal.NO_DLOPEN,
}


def refusal_in(text: str) -> Refusal:
    return next((reason for words, reason in _REFUSALS.items() if words in text), Refusal.DAMAGED)
