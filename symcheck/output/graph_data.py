"""A load graph for other programs: JSON, and Graphviz's DOT."""

from typing import Any

from symcheck.output.graph_outline import Graph, folded, how, trouble
from symcheck.report.report import Report
from symcheck.wording import printable

_WIDEST_LABEL = 120
# Graphviz gives a meaning to backslashes and to HTML entities, even between quotes.
_IN_LABEL = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
_BROKEN = 'color="#c62828", fontcolor="#c62828", penwidth=2'


def graph_json(graph: Graph, report: Report) -> dict[str, Any]:
    """The report's usual shape, with the graph in the form that networkx reads back."""
    data = {
        "directed": True,
        "multigraph": False,
        "graph": graph.graph,
        "nodes": [{"id": node, **facts} for node, facts in graph.nodes(data=True)],
        "edges": [{"source": s, "target": t, **facts} for s, t, facts in graph.edges(data=True)],
    }
    return report.to_dict() | data


def dot(graph: Graph, *, verbose: bool = False) -> str:
    hidden = set() if verbose else folded(graph)
    ids = {node: f"n{number}" for number, node in enumerate(graph) if node not in hidden}
    lines = ["rankdir=LR", 'node [shape=box, fontname="sans-serif"]']
    lines.append('edge [fontname="sans-serif", fontsize=10]')
    for node, name in ids.items():
        facts = graph.nodes[node]
        label = _label(facts["name"], facts["owner"], trouble(facts))
        style = (f", {_BROKEN}" if trouble(facts) else "") + (
            ", style=dashed" if not facts["path"] else ""
        )
        lines.append(f"{name} [label={label}{style}]")
    for source, target, facts in graph.edges(data=True):
        if source in ids and target in ids:
            is_reused = facts["how"] == "already loaded"
            style = f", {_BROKEN}" if facts["broken"] else (", color=gray60" if is_reused else "")
            label = _label(how(graph, source, target))
            lines.append(f"{ids[source]} -> {ids[target]} [label={label}{style}]")
    return "digraph load {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _label(*lines: str | None) -> str:
    texts = (printable(line) for line in lines if line)
    cut = (text[:_WIDEST_LABEL] + ("..." if len(text) > _WIDEST_LABEL else "") for text in texts)
    return '"' + "\\n".join(text.translate(_IN_LABEL) for text in cut) + '"'
