"""The page, in a real browser."""

import pytest

from symcheck.wording import printable
from tests.output.browser import chromium
from tests.output.scenes import HOSTILE_FILE, HOSTILE_NAMES


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def page_of(browser, show, tmp_path):
    def visit(*words):
        path = tmp_path / "graph.html"
        path.write_text(show("graph", *words, "--format=html")[1], "ascii")
        return browser.open(path)

    yield visit
    assert browser.complaints() == []
    assert browser.driver.execute_script("return performance.getEntriesByType('resource')") == []


def test_findings_and_clicks(page_of):
    page = page_of("bad.so")
    assert "will not load" in page.one("h1").text
    assert "error[library-not-found]: needs `libgone.so`" in page.one("#findings").text
    assert page.texts(".node.broken .name") == ["libgone.so", "libjunk.so"]
    assert len(page.all("path.broken")) == 2 and not page.overlaps()
    leaf = page.click("libleaf.so")
    assert "site-packages/leaf/libleaf.so" in leaf and "leaf 2.0" in leaf
    assert "Supplies 1 symbol to libmid.so\nleaf_get" in leaf
    assert "Looked for in\nRUNPATH of bad.so" in page.click("libgone.so")


def test_it_opens_on_the_library_that_lacks_a_symbol(page_of):
    details = page_of("lacking.so").one("#details").text
    assert details.startswith("libmid.so") and "Lacks 1 symbol\nmid_put" in details


def test_system_libraries_are_folded_until_sought(page_of):
    page = page_of("good.so")
    assert page.texts(".node .name") == ["good.so", "libmid.so", "libleaf.so"]
    page.one("#search").send_keys("getpid\n")
    assert page.texts(".node.match .name") == ["libc.so.6"] and not page.overlaps()
    assert "(1 found)\ngetpid" in page.one("#details").text
    page.one("#unfold").click()
    assert "libc.so.6" not in page.texts(".node .name")


@pytest.mark.parametrize(
    ("target", "selector"), [("hostile-libraries.so", ".node .name"), (HOSTILE_FILE, ".symbols li")]
)
def test_hostile_names_stay_text(page_of, target, selector):
    page = page_of(target, "-v")
    assert set(map(printable, HOSTILE_NAMES)) <= set(page.texts(selector))
    for node in page.all(".node.broken"):
        node.click()
    assert page.driver.title == f"{printable(target)} - symcheck"
    assert len(page.all("script")) == 2 and not page.all("img, b")
