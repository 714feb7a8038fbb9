"""`load_graph`: who loads whom, how each library was found, and what it supplies or lacks."""

import posixpath
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from symcheck.checks.core.assumptions import first_attempt
from symcheck.checks.core.file import require_readable, result_of
from symcheck.checks.options import Options
from symcheck.checks.sessions import as_target_sees, open_session
from symcheck.context.file_case import Case
from symcheck.diagnosis.files import is_too_much
from symcheck.errors import DamagedError, InputError
from symcheck.evidence.symbols.known_libraries import known_library
from symcheck.evidence.symbols.providers import by_provider
from symcheck.host import disk
from symcheck.host.paths import ours
from symcheck.loading.failures import (
    Failure,
    MissingVersion,
    NotFound,
    Refused,
    Unresolved,
    names_of,
)
from symcheck.loading.objects import BY_PATH, NOT_FOUND, Loaded, Route, Source
from symcheck.report.report import Report

if TYPE_CHECKING:
    import networkx


def graph_and_report(path: str, options: Options) -> "tuple[networkx.DiGraph[str], Report]":
    path = ours(path)
    if path.endswith(".whl") or disk.isdir(path):
        raise InputError(f"{path}: a graph is drawn for one shared object; name that file")
    with open_session(options, [path]) as session:
        path = as_target_sees(session.target, path, options)
        require_readable(session, path)
        attempt = first_attempt(session, path, options.after)
        result = result_of(session, path, attempt)
        graph = _GraphBuilder(Case(session, path, attempt)).build()
        graph.graph["verdict"] = result.verdict
        return graph, Report(session.target.summary(), (result,))


def _providers(case: Case) -> dict[Loaded, list[Failure]]:
    """Group the failures by the library that should have served them, within the limits."""
    case.session.deadline.start()
    try:
        return {} if is_too_much(names_of(case.pending)) else by_provider(case)
    except DamagedError:
        return {}
    finally:
        case.session.deadline.stop()


class _GraphBuilder:
    def __init__(self, case: Case) -> None:
        import networkx

        self._case, self._attempt = case, case.attempt
        self._graph: networkx.DiGraph[str] = networkx.DiGraph(root=case.path)
        self._nodes: dict[Loaded, str] = {}
        self._tidy = cache(case.tidy)

    def build(self) -> "networkx.DiGraph[str]":
        case, attempt = self._case, self._attempt
        self._add_node(case.path, posixpath.basename(case.path), path=case.path, how="path")
        if case.root:
            self._nodes[case.root] = case.path
            self._describe(case.path, case.root)
        for consumer in attempt.load.scope:
            self._add_needs(consumer)
        for module, load in attempt.imports:
            step = self._add_node(
                f"import {module}", f"import {module}", kind="import", how="assumed"
            )
            self._add_edge(case.path, step, step, BY_PATH, how="assumed")
            if load.root:
                self._add_edge(step, self._node_for(load.root), load.root.file_name, BY_PATH)
            for failure in () if load.root else load.failures:
                if isinstance(failure, NotFound | Refused):
                    name = failure.name if isinstance(failure, NotFound) else failure.path
                    self._add_gap(step, name, [failure])
            for consumer in load.scope:
                self._add_needs(consumer)
        self._add_symbols()
        self._add_faults()
        self._add_absent_symbols()
        return self._graph

    def _add_node(self, node: str, name: str, **given: Any) -> str:
        blank: dict[str, Any] = {"name": name, "kind": "library", "found": True, "path": None}
        blank |= {"owner": None, "how": "not found", "loaded_by": None, "system": False}
        blank |= {"supplies": {}, "lacks": [], "unresolved": [], "faults": [], "searched": []}
        if node not in self._graph:
            self._graph.add_node(node, **(blank | given))
        return node

    def _node_for(self, loaded: Loaded) -> str:
        if loaded not in self._nodes:
            path = self._case.tidy(loaded.path)
            self._nodes[loaded] = self._add_node(path, posixpath.basename(loaded.name), path=path)
            self._describe(path, loaded)
        return self._nodes[loaded]

    def _describe(self, node: str, loaded: Loaded) -> None:
        case, route = self._case, loaded.route
        owner, module = case.distribution_of(loaded), self._attempt.importer_of(loaded)
        at_start = loaded in self._attempt.loads[0].before.objects
        is_usual = route.source is Source.SYSTEM or (
            posixpath.dirname(case.tidy(loaded.path)) in case.target.system.default_folders
        )
        is_pythons = at_start and route.source is not Source.VARIABLE
        self._graph.nodes[node].update(
            owner=str(owner) if owner else None,
            how=str(route),
            loaded_by="Python" if at_start else f"import {module}" if module else None,
            system=node != case.path and (is_usual or is_pythons),
        )

    def _add_needs(self, consumer: Loaded) -> None:
        load, source = self._attempt.load_of(consumer), self._node_for(consumer)
        gaps: dict[str, list[NotFound | Refused]] = {}
        for f in load.failures:
            if isinstance(f, NotFound | Refused) and f.consumer is consumer:
                name = f.name if isinstance(f, NotFound) else f.path
                gaps.setdefault(posixpath.basename(name), []).append(f)
        for edge in load.after.edges.get(consumer, ()):
            if edge.provider:
                self._add_edge(source, self._node_for(edge.provider), edge.name, edge.route)
            else:
                self._add_gap(source, edge.name, gaps.get(posixpath.basename(edge.name), []))

    def _add_gap(self, source: str, name: str, failures: list[NotFound | Refused]) -> None:
        """Add the node and the edge for a needed library that is missing or was refused."""
        for refused in (failure for failure in failures if isinstance(failure, Refused)):
            if posixpath.basename(refused.path) == posixpath.basename(name):
                path, route = self._case.tidy(refused.path), refused.route or NOT_FOUND
                self._add_node(path, posixpath.basename(path), path=path, how=str(route))
                self._add_edge(source, path, name, route, broken=True)
                return
        is_taken = name in self._graph and self._graph.nodes[name]["found"]
        node = self._add_node(name + (" (not found)" if is_taken else ""), name, found=False)
        self._add_edge(source, node, name, NOT_FOUND, broken=True)
        for failure in failures:
            if isinstance(failure, NotFound) and failure.name == name:
                steps = (f"{step.route}: {self._tidy(step.place)}" for step in failure.trail)
                self._extend_attribute(node, "searched", steps)
                self._extend_attribute(node, "faults", [failure.message])

    def _add_edge(self, source: str, target: str, name: str, route: Route, **given: Any) -> None:
        via = posixpath.basename(route.owner) if route.owner else None
        blank = {"name": name, "how": route.way, "via": via, "broken": False}
        if not self._graph.has_edge(source, target):
            self._graph.add_edge(source, target, **(blank | given))

    def _add_symbols(self) -> None:
        """Record which library supplies each imported symbol, except a file's own."""
        bind = self._case.bind
        for consumer, user in list(self._nodes.items()):
            if self._graph.nodes[user]["system"]:
                continue
            try:
                wanted = consumer.image.imports
            except DamagedError:
                continue
            own = bind(wanted, [consumer])
            scope = self._attempt.load_of(consumer).lookup_scope
            by_library: dict[Loaded, set[str]] = {}
            foreign = (reference for reference in wanted if reference not in own)
            for reference, library in bind(foreign, scope).items():
                by_library.setdefault(library, set()).add(reference.name)
            for library, names in by_library.items():
                if library in self._nodes or consumer is self._case.root:
                    self._provider(library, user)["supplies"][user] = sorted(names)

    def _provider(self, library: Loaded, user: str) -> dict[str, Any]:
        """Return a library's attributes, adding it first if it serves from the global scope."""
        if library not in self._nodes:
            node, name = self._node_for(library), library.file_name
            self._add_edge(user, node, name, library.route, how="global scope", via=None)
        return self._graph.nodes[self._nodes[library]]

    def _add_faults(self) -> None:
        case = self._case
        for failure in case.pending:
            if isinstance(failure, Unresolved):
                if failure.consumer in self._nodes:
                    self._graph.nodes[self._nodes[failure.consumer]]["unresolved"].append(
                        failure.name
                    )
            elif isinstance(failure, NotFound):
                if failure.name == case.path:
                    self._extend_attribute(case.path, "faults", [failure.message])
            elif isinstance(failure, Refused):
                node = case.path if failure.path == case.path else case.tidy(failure.path)
                self._extend_attribute(
                    node, "faults", [failure.message or failure.detail or "it is damaged"]
                )
            elif not isinstance(failure, MissingVersion) and failure.consumer in self._nodes:
                fault = failure.message or "its thread-local data does not fit"
                self._extend_attribute(self._nodes[failure.consumer], "faults", [fault])
        for library, failures in _providers(case).items():
            versions = [f.message for f in failures if isinstance(f, MissingVersion)]
            self._provider(library, case.path)
            node = self._nodes[library]
            self._extend_attribute(node, "lacks", names_of(failures))
            self._extend_attribute(node, "faults", versions)
            for consumer in {
                f.consumer for f in failures if isinstance(f, Unresolved | MissingVersion)
            }:
                if self._graph.has_edge(user := self._nodes.get(consumer, ""), node):
                    self._graph.edges[user, node]["broken"] = True

    def _add_absent_symbols(self) -> None:
        """Assign unresolved symbols to a missing library, by their version or a well-known name."""
        missing = [facts for _, facts in self._graph.nodes(data=True) if not facts["found"]]
        for reference in dict.fromkeys(f.symbol for f in self._case.failures(Unresolved)):
            known = known_library(reference.name)
            start = reference.library or (f"{known.stem}.so" if known else None)
            for facts in (facts for facts in missing if start and facts["name"].startswith(start)):
                facts["lacks"].append(reference.name)

    def _extend_attribute(self, node: str, key: str, items: Iterable[str]) -> None:
        if node in self._graph:
            facts = self._graph.nodes[node]
            facts[key] = list(dict.fromkeys((*facts[key], *items)))
