"""What every drawing of a load graph shares: each library's one place, and its words."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import networkx

from symcheck.wording import count

Graph: TypeAlias = "networkx.DiGraph[str]"

Facts = Mapping[str, Any]


def without_imports(graph: Graph) -> Graph:
    return graph.subgraph(node for node in graph if graph.nodes[node]["kind"] != "import")


def parents(graph: Graph) -> dict[str, str]:
    """A spanning tree: the shortest way from the file, through an import only if need be."""
    root = graph.graph["root"]
    found = {node: parent for parent, node in networkx.bfs_edges(without_imports(graph), root)}
    for parent, node in networkx.bfs_edges(graph, root):
        found.setdefault(node, parent)
    return found


def folded(graph: Graph) -> set[str]:
    """System libraries that are sound, and lead to nothing else."""
    above, shown = parents(graph), set()
    for start, facts in graph.nodes(data=True):
        node = start if not facts["system"] or trouble(facts) else None
        while node is not None and node not in shown:
            shown.add(node)
            node = above.get(node)
    return set(graph) - shown


def trouble(facts: Facts) -> str:
    """Describe a library's fault in a few words, or return "" if it has none."""
    if not facts["found"]:
        return "not found"
    lacks, unresolved = len(facts["lacks"]), len(facts["unresolved"])
    parts = (
        f"lacks {count(lacks, 'symbol')}" if lacks else "",
        f"{count(unresolved, 'symbol')} unresolved" if unresolved else "",
    )
    return ", ".join(filter(None, parts)) or ("refused" if facts["faults"] else "")


def how(graph: Graph, source: str, target: str) -> str:
    edge, loaded_by = graph.edges[source, target], graph.nodes[target]["loaded_by"]
    is_by_other = loaded_by not in (None, graph.nodes[source]["loaded_by"])
    if edge["how"] == "already loaded" and is_by_other:
        return f"already loaded by {loaded_by}"
    is_inherited = edge["via"] and edge["via"] != graph.nodes[source]["name"]
    return f"{edge['how']} of {edge['via']}" if is_inherited else str(edge["how"])
