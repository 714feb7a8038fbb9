"""A process while a load adds to it."""

from dataclasses import replace

from symcheck.loading.failures import Failure
from symcheck.loading.objects import Edge, Loaded
from symcheck.loading.process import Load, Process


class Growth:
    def __init__(self, before: Process) -> None:
        self.before, self.names = before, dict(before.names)
        self.new: list[Loaded] = []
        self.edges = dict(before.edges)
        self.failures: list[Failure] = []
        self.by_identity = {loaded.identity: loaded for loaded in before.objects}

    def add(self, loaded: Loaded, *names: str) -> Loaded:
        """Add an object under some names. A name that is taken stays with its first owner."""
        self.new.append(loaded)
        self.edges[loaded], self.by_identity[loaded.identity] = (), loaded
        for name in names:
            self.names.setdefault(name, loaded)
        return loaded

    def link(self, consumer: Loaded, edge: Edge) -> None:
        self.edges[consumer] = (*self.edges[consumer], edge)

    def finished(self, root: Loaded | None) -> Load:
        scope = [root] if root else []
        seen = set(scope)
        for loaded in scope:  # it grows as we go
            for edge in self.edges[loaded]:
                if edge.provider and edge.provider not in seen:
                    seen.add(edge.provider)
                    scope.append(edge.provider)
        objects = (*self.before.objects, *self.new)
        after = replace(
            self.before, objects=objects, edges=self.edges, names=self.names, requested=self.names
        )
        return Load(self.before, after, root, tuple(scope), tuple(self.failures))
