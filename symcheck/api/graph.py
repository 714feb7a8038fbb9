"""`load_graph`: who loads whom, and how each library was found."""

import os
from typing import TYPE_CHECKING

from symcheck.api.assumptions import first_attempt
from symcheck.api.files import require_readable
from symcheck.api.options import Options, Path, imports_from, optional_path
from symcheck.api.session import open_session

if TYPE_CHECKING:
    from collections.abc import Iterable

    import networkx


def load_graph(
    target: Path, python: Path | None = None, after: "str | Iterable[str] | None" = None
) -> "networkx.DiGraph[str]":
    """A node is a library's path, or its name if it was not found. Each edge has `how`."""
    import networkx

    path = os.fsdecode(target)
    options = Options(python=optional_path(python), after=imports_from(after))
    graph: networkx.DiGraph[str] = networkx.DiGraph(root=path)
    graph.add_node(path, name=os.path.basename(path), found=True)
    with open_session(options, [path]) as context:
        require_readable(context, path)
        load = first_attempt(context, path, options.after).load
    for owner in load.scope:
        for edge in load.after.edges[owner]:
            node = edge.target.path if edge.target else edge.name
            graph.add_node(node, name=edge.name, found=edge.target is not None)
            source = path if owner is load.root else owner.path
            graph.add_edge(source, node, name=edge.name, how=edge.route.way)
    return graph
