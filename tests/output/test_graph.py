import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import networkx
import pytest

import symcheck
from symcheck.wording import printable
from tests.output.scenes import HOSTILE_FILE, HOSTILE_NAMES
from tests.toolchain import require


def by_name(graph):
    return {facts["name"]: facts for _, facts in graph.nodes(data=True)}


def drawn(dot):
    """The lines of each node's label, as the real Graphviz draws them."""
    require("dot")
    done = subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, text=True, check=True)
    assert not done.stderr
    nodes = ElementTree.fromstring(done.stdout).iterfind(".//{*}g[@class='node']")
    return [[text.text for text in node.iterfind("{*}text")] for node in nodes]


def test_nodes_say_whose_they_are_and_what_they_supply(show):
    graph = symcheck.load_graph("good.so", "env")
    nodes = by_name(graph)
    mid, leaf = nodes["libmid.so"], nodes["libleaf.so"]
    assert isinstance(graph, networkx.DiGraph) and graph.graph["verdict"] == "loads"
    assert (mid["owner"], mid["supplies"]) == (None, {"good.so": ["mid_get"]})
    assert (leaf["owner"], leaf["supplies"]) == ("leaf 2.0", {mid["path"]: ["leaf_get"]})
    assert "getpid" in nodes["libc.so.6"]["supplies"]["good.so"]
    assert graph.edges[mid["path"], leaf["path"]]["how"] == "RUNPATH"


def test_the_libraries_are_those_that_the_real_loader_maps(show):
    script = "import ctypes; ctypes.CDLL('./good.so'); print(open('/proc/self/maps').read())"
    mapped = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {os.path.realpath(node) for node in symcheck.load_graph("good.so")} <= set(mapped)


def test_what_an_import_loads_is_in_the_graph(show):
    graph = symcheck.load_graph("good.so", "env", after="host")
    nodes = by_name(graph)
    assert list(graph["import host"]) == [nodes["core.so"]["path"]]
    assert (nodes["libleaf.so"]["loaded_by"], nodes["libleaf.so"]["how"]) == (
        "import host",
        "RUNPATH of core.so",
    )


def test_tree(show):
    status, output = show("graph", "bad.so")
    assert status == 1
    assert output.splitlines()[:5] == [
        "bad.so",
        "├── libmid.so  [RUNPATH]",
        "│   └── libleaf.so  [RUNPATH]  leaf 2.0",
        "├── ✗ libgone.so  [not found]",
        "├── ✗ libjunk.so  [RUNPATH]  refused",
    ]
    assert "system libraries (-v shows them)" in output and "libc.so.6" not in output
    assert "error[library-not-found]" in output
    assert "libc.so.6  [already loaded by Python]  /" in show("graph", "bad.so", "-v")[1]


def test_a_library_that_lacks_a_symbol_stands_out(show, monkeypatch):
    assert "✗ libmid.so  [RUNPATH]  lacks 1 symbol" in show("graph", "lacking.so")[1]
    assert by_name(symcheck.load_graph("lacking.so", "env"))["libmid.so"]["lacks"] == ["mid_put"]
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[1;31m✗ libmid.so\x1b[0m" in show("graph", "lacking.so")[1]


def test_a_missing_library_lacks_the_names_that_are_known_to_be_its(shop):
    absent = shop.library("libcudnn.so.77", "int cudnnCreate(void) { return 0; }")
    shop.library(
        "op.so", "int f(void) { return cudnnCreate() + other(); }", f"-l:{absent.name}", "-L."
    )
    absent.unlink()
    assert symcheck.load_graph("op.so").nodes["libcudnn.so.77"]["lacks"] == ["cudnnCreate"]


def test_a_file_that_is_itself_refused(show):
    status, output = show("graph", "lib/libjunk.so")
    assert (status, output.splitlines()[0]) == (1, "lib/libjunk.so  refused")


@pytest.mark.parametrize("name", ["libleaf.so", "libleaf", "leaf"])
def test_why(show, name):
    own, imported = show("graph", "good.so", "--why", name, "--after=host")[1].split("\n\n")
    assert own.splitlines()[:3] == [
        "good.so",
        "└── libmid.so  [RUNPATH]",
        "    └── libleaf.so  [already loaded by import host]  leaf 2.0",
    ]
    assert "import host  [assumed]\n    └── core.so  [path]\n        └── libleaf.so" in imported


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["good.so", "--why=libleef.so"], "does not load `libleef.so`; did you mean `libleaf.so`?"),
        (["good.so", "--why=leaf", "--format=html"], "click on the library"),
        (["absent.so"], "no such file"),
        (["lib"], "one shared object"),
        ([], "name one shared object"),
    ],
)
def test_bad_input(show, words, complaint):
    status, output = show("graph", *words)
    assert status == 2 and complaint in output


def test_json_is_the_library_s_graph(show):
    data = json.loads(show("graph", "bad.so", "--format=json")[1])
    graph = networkx.node_link_graph(data, edges="edges")
    assert networkx.utils.graphs_equal(graph, symcheck.load_graph("bad.so", "env"))
    assert data["results"][0]["verdict"] == "fails"
    gone = graph.nodes["libgone.so"]
    assert not gone["found"] and gone["searched"][0] == f"RUNPATH of bad.so: {os.getcwd()}/lib"


def test_the_output_is_repeatable_and_fits_any_terminal(show):
    def output(seed, form):
        command = [sys.executable, "-m", "symcheck", "graph", "bad.so", "-v", "--format", form]
        variables = os.environ | {"PYTHONHASHSEED": seed, "PYTHONIOENCODING": "ascii"}
        return subprocess.run(command, env=variables, capture_output=True, text=True).stdout

    assert output("1", "html") == output("2", "html") != ""
    assert "|-- ! libgone.so" in output("1", "tree")


def test_dot(show):
    labels = drawn(show("graph", "bad.so", "--format=dot")[1])
    assert sorted(labels) == [
        ["bad.so"],
        ["libgone.so", "not found"],
        ["libjunk.so", "refused"],
        ["libleaf.so", "leaf 2.0"],
        ["libmid.so"],
    ]
    chain = drawn(show("graph", "bad.so", "--format=dot", "--why=leaf")[1])
    assert [label[0] for label in chain] == ["bad.so", "libmid.so", "libleaf.so"]


def test_hostile_names_stay_text_in_dot(show):
    labels = drawn(show("graph", "hostile-libraries.so", "--format=dot")[1])
    assert [label[0] for label in labels[1:]] == list(map(printable, HOSTILE_NAMES))


@pytest.mark.parametrize("target", ["hostile-libraries.so", HOSTILE_FILE])
def test_hostile_names_stay_text_on_a_terminal(show, target):
    output = show("graph", target, "-v")[1]
    assert output.replace("\n", "").isprintable() and "\n::error" not in output
    assert printable(target) in output


def test_the_manual_s_examples(show):
    page = (Path(__file__).parents[2] / "docs/graph.md").read_text()
    examples = re.findall(r"\$ symcheck (.*)\n([^`]*)```", page)
    assert examples
    for command, shown in examples:
        # How many libraries the system and its Python have varies.
        output = show(*command.split())[1].replace(os.getcwd(), "")
        assert re.sub(r"\d+", "N", output).startswith(re.sub(r"\d+", "N", shown))
    graph = symcheck.load_graph("bad.so", "env")
    attributes = {*graph.nodes["bad.so"], *graph.edges["bad.so", "libgone.so"]}
    assert [name for name in attributes if f"`{name}`" not in page] == []
