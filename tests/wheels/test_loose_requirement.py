"""With no torch installed, the catalogue says which releases a wheel's binaries can load on."""

import re
import sys

import pytest
from packaging.requirements import Requirement

import symcheck
from symcheck.catalogue.queries import Catalogue
from tests.wheels.building import found, library, module, pack

# torch::autograd::Node::name(), in the old string ABI that torch's wheels had before 2.7.
OLD_ABI = "_ZNK5torch8autograd4Node4nameEv"
TAKES_OLD_STRING = "_ZN3c106detail14torchCheckFailEPKcS2_jRKSs"


def check(shop, env, requires):
    stand_in = library(shop, "libc10.so", defines=TAKES_OLD_STRING)
    built = module(shop, "ext.so", stand_in, uses=[OLD_ABI, TAKES_OLD_STRING])
    return symcheck.check(pack(shop, {"demo/ext.so": built}, requires=requires), env.python)


@pytest.mark.parametrize("requires", [[], ["torch"], ["torch>=2.0"], ["torch>=2.5,<2.8"]])
def test_the_true_specifier_is_given_and_is_accepted(shop, env, requires):
    if "<2.8" in str(requires) and sys.version_info >= (3, 14):
        pytest.skip("no torch in that range has a build for this Python")
    report = check(shop, env, requires)
    assert found(report) == [("warning", "library-not-found"), ("warning", "loose-requirement")]
    true = re.search(r'"(.*)"', report.findings[-1].fix.summary)[1]
    assert "2.6.0" in Requirement(true).specifier and "2.7.0" not in Requirement(true).specifier
    assert found(check(shop, env, [true])) == [("warning", "library-not-found")]


def test_built_for_needs_no_framework(shop, env):
    report = check(shop, env, ["torch==2.6.0"])
    assert found(report) == [("warning", "library-not-found")]
    having = Catalogue().having(TAKES_OLD_STRING)["torch"]
    for result in report.results:
        ((package, releases),) = result.built_for
        assert (result.verdict, package) == ("unknown", "torch")
        assert "2.6.0" in releases and set(releases) <= set(having)
