"""The stable ABI of CPython, from abi3info."""

from functools import cache


@cache
def stable_since() -> dict[str, tuple[int, int]]:
    """Each symbol in it, with the version that added it."""
    import abi3info

    return {
        symbol.name: (entry.added.major, entry.added.minor)
        for table in (abi3info.FUNCTIONS, abi3info.DATAS)
        for symbol, entry in table.items()
    }
