"""Headless Chromium, kept off the network."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.toolchain import require

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1440,1000"),
)
_BOXES = """
return [...document.querySelectorAll('.node')].map(node => {
    const box = node.getBoundingClientRect(), name = node.firstChild;
    return [box.left, box.top, box.right, box.bottom, name.scrollWidth > name.clientWidth];
});
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get(path.as_uri())
        return self

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.driver.execute_script(script, selector)

    def click(self, library):
        """What the side panel then shows."""
        self.all(".node")[self.texts(".node .name").index(library)].click()
        return self.one("#details").text

    def complaints(self):
        """Script errors, and whatever the page's own policy has blocked."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def overlaps(self):
        boxes = self.driver.execute_script(_BOXES)
        return [
            (a, b)
            for place, a in enumerate(boxes)
            for b in boxes[:place]
            if a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
        ]

    def cut_names(self):
        return sum(box[4] for box in self.driver.execute_script(_BOXES))


@contextmanager
def chromium(profile):
    require("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*_FLAGS, f"--user-data-dir={profile}", *as_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield Page(driver)
