"""A load graph as a tree for the terminal, and the chains that pull a library in."""

import posixpath
from collections.abc import Iterator
from itertools import groupby, pairwise

import networkx

from symcheck.errors import InputError
from symcheck.output.graph_outline import Graph, folded, how, parents, trouble, without_imports
from symcheck.output.text import Line
from symcheck.wording import count, did_you_mean, listing, printable

_Row = tuple[Line, str | None]  # and the library whose own needs follow it


def tree(graph: Graph, *, verbose: bool = False) -> list[Line]:
    above, hidden = parents(graph), set() if verbose else folded(graph)
    root = graph.graph["root"]
    lines = []
    pending: list[tuple[str, str, _Row]] = [("", "", (_root(graph), root))]
    while pending:
        branch, indent, (line, node) = pending.pop()
        lines.append([(branch, "dim"), *line])
        rows = [] if node is None else list(_rows(graph, node, above, hidden, verbose))
        for place, row in enumerate(reversed(rows)):
            fork, stem = ("├── ", "│   ") if place else ("└── ", "    ")
            pending.append((indent + fork, indent + stem, row))
    return _printable(lines)


def chains_to(graph: Graph, library: str) -> list[list[str]]:
    """Return the shortest chains to a named library, from the file and from each import."""
    root, chains = graph.graph["root"], []
    imports = [node for node in graph if graph.nodes[node]["kind"] == "import"]
    own = networkx.single_source_shortest_path(without_imports(graph), root)
    through = [networkx.single_source_shortest_path(graph, step) for step in imports]
    for node in _named(graph, library):
        chains += [own[node]] if node in own else []
        chains += [[root, *paths[node]] for paths in through if node in paths]
    return chains


def why(graph: Graph, library: str) -> list[Line]:
    lines: list[Line] = []
    for chain in chains_to(graph, library):
        lines += ([[]] if lines else []) + [_root(graph)]
        for depth, (source, target) in enumerate(pairwise(chain)):
            lines.append([("    " * depth + "└── ", "dim"), *_library(graph, source, target)])
        facts = graph.nodes[chain[-1]]
        if facts["path"] and len(chain) > 1:
            place = f"{facts['path']}, first found by {facts['how']}"
            lines.append([("    " * (len(chain) - 1), ""), (place, "code")])
    return _printable(lines)


def _named(graph: Graph, library: str) -> list[str]:
    """Find libraries by path, by name, or by the start of one: `cudnn` for libcudnn.so.9."""
    names = {node: facts["name"] for node, facts in graph.nodes(data=True)}
    stems = (library, f"lib{library}")
    tests = (
        lambda node: library in (node, names[node], posixpath.basename(node)),
        lambda node: names[node].startswith(tuple(s + end for s in stems for end in ".-")),
    )
    for test in tests:
        if found := list(filter(test, names)):
            return found
    hint = did_you_mean(library, names.values())
    raise InputError(f"{graph.graph['root']} does not load `{library}`{hint}")


def _rows(
    graph: Graph, node: str, above: dict[str, str], hidden: set[str], verbose: bool
) -> Iterator[_Row]:
    repeats = []
    for target in (target for target in graph[node] if target not in hidden):
        if above.get(target) == node:
            yield _library(graph, node, target, verbose), target
        elif verbose or graph.edges[node, target]["broken"]:
            yield [*_library(graph, node, target), ("  (shown elsewhere)", "dim")], None
        else:
            repeats.append((how(graph, node, target), graph.nodes[target]["name"]))
    parts = [
        f"{listing(name for _, name in group).replace('`', '')} [{way}]"
        for way, group in groupby(sorted(repeats, key=lambda r: r[0]), key=lambda r: r[0])
    ]
    if hidden and node == graph.graph["root"]:
        parts.append(count(len(hidden), "system library", "system libraries") + " (-v shows them)")
    if parts:
        yield [("+ " + "; ".join(parts), "dim")], None


def _root(graph: Graph) -> Line:
    root = graph.graph["root"]
    return [(root, "strong"), *_remarks(graph, root)]


def _library(graph: Graph, source: str, target: str, verbose: bool = False) -> Line:
    facts, is_broken = graph.nodes[target], graph.edges[source, target]["broken"]
    line = [(("✗ " if is_broken else "") + facts["name"], "error" if is_broken else "")]
    line.append((f"  [{how(graph, source, target)}]", "code" if facts["found"] else "error"))
    line += _remarks(graph, target, graph.nodes[source]["owner"]) if facts["found"] else []
    return [*line, (f"  {facts['path']}", "dim")] if verbose and facts["path"] else line


def _remarks(graph: Graph, node: str, known_owner: str | None = None) -> Line:
    facts = graph.nodes[node]
    remarks = ((trouble(facts), "error"), (facts["owner"] != known_owner and facts["owner"], "dim"))
    return [(f"  {text}", style) for text, style in remarks if text]


def _printable(lines: list[Line]) -> list[Line]:
    return [[(printable(text), style) for text, style in line] for line in lines]
