"""The order in which new objects are relocated, which decides whose error is reported.

glibc: elf/dl-sort-maps.c, _dl_sort_maps.
"""

from collections.abc import Iterator, Mapping

from symcheck.loading.objects import Loaded
from symcheck.loading.process import Load
from symcheck.platforms.linux.features import Feature
from symcheck.platforms.linux.system import LinuxSystem

# The older sort is cubic at best. Past this size the newer one stands in for it.
_MAX_FOR_OLD_SORT = 64

_Needs = Mapping[Loaded, list[Loaded]]


def relocation_order(load: Load, system: LinuxSystem) -> list[Loaded]:
    if system.is_musl:
        return list(load.new)
    new = set(load.new)
    objects = [loaded for loaded in load.scope if loaded in new]
    if load.root not in new:
        return objects[::-1]
    needs = {
        consumer: [edge.provider for edge in load.after.edges[consumer] if edge.provider in new]
        for consumer in objects
    }
    assert load.root
    needs[load.root] = []  # the loader has not yet recorded them when it sorts
    if system.has(Feature.SORTS_DEPTH_FIRST) or len(objects) > _MAX_FOR_OLD_SORT:
        order = _depth_first(objects, needs)
    elif not system.is_glibc_from(2, 32):  # a second sort, in which the root needs everything
        return _moved_behind_users(objects, {**needs, load.root: list(objects)})[::-1]
    else:
        order = _moved_behind_users([o for o in objects if o is not load.root], needs)[::-1]
    return [*(loaded for loaded in order if loaded is not load.root), load.root]


def _depth_first(objects: list[Loaded], needs: _Needs) -> list[Loaded]:
    """Dependencies first, starting from the end of the scope."""
    order, waiting = [], set(objects)
    stack: list[tuple[Loaded | None, Iterator[Loaded]]] = [(None, reversed(objects))]
    while stack:
        consumer, targets = stack[-1]
        if provider := next((found for found in targets if found in waiting), None):
            waiting.remove(provider)
            stack.append((provider, iter(needs[provider])))
        else:
            stack.pop()
            if consumer:
                order.append(consumer)
    return order


def _moved_behind_users(objects: list[Loaded], needs: _Needs) -> list[Loaded]:
    """Users first. Each object moves behind its last user, until it has gone round too often."""
    position, visits = 0, dict.fromkeys(objects, 0)
    while position < len(objects):
        current = objects[position]
        visits[current] += 1
        later = range(len(objects) - 1, position, -1)
        user = next((index for index in later if current in needs[objects[index]]), None)
        if user is not None:
            objects.insert(user, objects.pop(position))
        if user is None or visits[objects[position]] > len(objects) - position:
            position += 1
            visits = dict.fromkeys(objects, 0)
    return objects
