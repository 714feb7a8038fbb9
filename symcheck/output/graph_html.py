"""One page that needs no network: the findings, and a graph to click on."""

import json
from base64 import b64encode
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from symcheck.output.graph_outline import Graph, folded, how, parents, trouble
from symcheck.output.report_text import report_lines
from symcheck.output.text import Line
from symcheck.report.report import Report
from symcheck.symbols import readable
from symcheck.wording import printable

_WIDEST_SYMBOL = 2000


def html(graph: Graph, report: Report, *, verbose: bool = False) -> str:
    """Return a page with the findings and a clickable graph."""
    style, script = _read_asset("graph.css"), _read_asset("graph.js")
    name = printable(graph.nodes[graph.graph["root"]]["name"])
    (_path, *verdict), *findings = report_lines(report, verbose)
    # `<` is all that could end the script element early.
    data = json.dumps(_data(graph, verbose), separators=(",", ":")).replace("<", "\\u003c")
    return Template(_read_asset("graph.html")).substitute(
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        title=_escaped(name),
        headline=_spans([(name, ""), *verdict]),
        findings="\n".join(map(_spans, findings)).strip("\n"),
        style=style,
        script=script,
        data=data,
    )


def _data(graph: Graph, verbose: bool) -> dict[str, Any]:
    """Return the page's data, which refers to libraries and symbols by index."""
    number = {node: place for place, node in enumerate(graph)}
    above, hidden = parents(graph), folded(graph)
    symbols: dict[str, int] = {}

    def listed(names: list[str]) -> list[int]:
        return [symbols.setdefault(name, len(symbols)) for name in names]

    nodes = [
        {
            **{k: printable(facts[k] or "") for k in ("name", "path", "owner", "how", "loaded_by")},
            **{k: list(map(printable, facts[k])) for k in ("faults", "searched")},
            **{k: listed(facts[k]) for k in ("lacks", "unresolved")},
            "supplies": [
                [number[user], listed(names)] for user, names in facts["supplies"].items()
            ],
            "kind": facts["kind"],
            "trouble": trouble(facts),
            "parent": number[above[node]] if node in above else None,
            "folded": node in hidden,
        }
        for node, facts in graph.nodes(data=True)
    ]
    edges = [
        {
            "from": number[source],
            "to": number[target],
            "how": printable(how(graph, source, target)),
            "broken": facts["broken"],
        }
        for source, target, facts in graph.edges(data=True)
    ]
    names = [[printable(readable(name)[:_WIDEST_SYMBOL]), printable(name)] for name in symbols]
    return {"nodes": nodes, "edges": edges, "symbols": names, "unfolded": verbose}


def _spans(line: Line) -> str:
    return "".join(
        f'<span class="{style}">{_escaped(text)}</span>' if style else _escaped(text)
        for text, style in line
        if text
    )


def _escaped(text: str) -> str:
    """Escape text as ASCII HTML, which survives any encoding of standard output."""
    return escape(text).encode("ascii", "xmlcharrefreplace").decode()


def _read_asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
