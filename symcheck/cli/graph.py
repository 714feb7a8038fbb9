"""`symcheck graph`."""

import argparse
import io
import sys
from itertools import pairwise

from symcheck.checks.graph import graph_and_report
from symcheck.cli.options import add_check_options, add_stand_in_options, options_from
from symcheck.cli.output import exit_status, print_json, print_lines
from symcheck.errors import InputError
from symcheck.judging.ignoring import without_causes
from symcheck.output import graph_data, graph_tree
from symcheck.output.graph_outline import Graph
from symcheck.output.report_text import report_lines
from symcheck.output.text import Line
from symcheck.report.report import Report
from symcheck.settings import read_settings

_IN_ASCII = str.maketrans("├└│─✗", "|`|-!")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", metavar="TARGET", nargs="?", help="a shared object")
    add("--format", choices=("tree", "dot", "json", "html"), default="tree")
    add("--why", metavar="LIB", help="only the chains that pull this library in")
    add("-v", "--verbose", action="store_true", help="unfold system libraries, and show paths")
    add_check_options(parser)
    add_stand_in_options(parser)


def run(arguments: argparse.Namespace) -> int:
    targets = [*filter(None, [arguments.target]), *arguments.rest]
    if len(targets) != 1:
        raise InputError("name one shared object (see `symcheck graph --help`)")
    if arguments.verify:
        raise InputError("--verify belongs to `symcheck check`")
    if arguments.why and arguments.format == "html":
        raise InputError("--why does not go with --format html: click on the library instead")
    options = options_from(arguments)
    graph, report = graph_and_report(targets[0], options)
    report = read_settings().apply(without_causes(report, options.ignore))
    if arguments.format == "tree":
        _print_tree(graph, report, arguments)
    elif arguments.format == "html":
        from symcheck.output.graph_html import html

        sys.stdout.write(html(graph, report, verbose=arguments.verbose))
    else:
        _print_data(graph, report, arguments)
    return exit_status(report, strict=False)


def _print_tree(graph: Graph, report: Report, arguments: argparse.Namespace) -> None:
    lines: list[Line]
    if arguments.why:
        lines = graph_tree.why(graph, arguments.why)
    else:
        lines = [*graph_tree.tree(graph, verbose=arguments.verbose), [], *report_lines(report)]
    if not sys.stdout.encoding.lower().startswith("utf"):
        lines = [[(text.translate(_IN_ASCII), style) for text, style in line] for line in lines]
    print_lines(lines)


def _print_data(graph: Graph, report: Report, arguments: argparse.Namespace) -> None:
    if arguments.why:
        chains = graph_tree.chains_to(graph, arguments.why)
        kept = {edge for chain in chains for edge in pairwise(chain)}
        graph.remove_edges_from([edge for edge in graph.edges if edge not in kept])
        graph.remove_nodes_from(set(graph).difference(*chains))
    if arguments.format == "json":
        print_json(graph_data.graph_json(graph, report))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # which is what Graphviz reads
    sys.stdout.write(graph_data.dot(graph, verbose=arguments.verbose or bool(arguments.why)))
