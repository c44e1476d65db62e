"""The main paths once more, in Firefox, which Playwright drives only in a build of its own."""

import shutil
import socket

import pytest

import samehand

driver = pytest.importorskip("marionette_driver", reason="needs: pip install marionette-driver")
from marionette_driver.marionette import Marionette  # noqa: E402

ENTER = driver.keys.Keys.ENTER


class Tab:
    def __init__(self, firefox):
        self.firefox = firefox

    def find(self, selector, text=""):
        def found(firefox):
            loaded = firefox.execute_script("return document.readyState") == "complete"
            elements = firefox.find_elements("css selector", selector) if loaded else []
            return next((element for element in elements if text in element.text), None)

        stale = driver.errors.StaleElementException, driver.errors.JavascriptException
        waiting = driver.Wait(self.firefox, 60, ignored_exceptions=stale)
        return waiting.until(found, message=f"no {selector} with {text!r}")

    def drag(self, element, *shares):
        """Press, move through these places on an element, given as shares of it, and let go."""
        box, mouse = element.rect, self.firefox.actions.sequence("pointer", "mouse")
        for step, (x, y) in enumerate(shares):
            offset = (x - 0.5) * box["width"], (y - 0.5) * box["height"]
            mouse.pointer_move(*map(round, offset), origin=element)
            if step == 0:
                mouse.pointer_down()
        mouse.pointer_up().perform()


@pytest.fixture
def tab(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("needs a browser: install firefox-esr")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    firefox = Marionette(bin=program, port=port, headless=True, gecko_log=str(tmp_path / "log"))
    try:
        firefox.start_session()
        firefox.set_window_rect(width=1400, height=1200)
        yield Tab(firefox)
    finally:
        firefox.cleanup()


def test_adding_sorting_finding_more_correcting_a_book_and_undoing(tab, serve, samples, tmp_path):
    collection = samehand.Collection(tmp_path / "new", create=True)
    files = [samples / f"hand0{hand}_page{page}.png" for hand in (1, 5) for page in (1, 2)]
    tab.firefox.navigate(serve(collection))
    tab.find("a", "Add pages").click()
    tab.find("[type=file]").send_keys("\n".join(map(str, files)))
    tab.find("h1", "Added 4 pages")
    tab.find("a", "Sort into hands").click()
    tab.find("button", "Sort all 4 pages").click()
    tab.find("h1", "2 hands")
    tab.find(".group [name=writer]").send_keys("Orm", ENTER)
    tab.find(".said", "Labelled and confirmed 2 pages as Orm")

    collection.label(2, None)
    tab.find("h3 a", "Orm").click()
    tab.find("a", "Find more").click()
    tab.find(".asked").send_keys("y", ENTER)
    tab.find(".said", "hand01_page2.png as Orm")
    tab.find(".said button").click()
    tab.find(".said", "Undone")
    assert collection.writers() == {"Orm": 1}

    tab.find("nav a", "Books").click()
    tab.find("button", "Read").click()
    tab.find(".changes a", "hand05_page1.png, line 1").click()
    line, canvas = tab.find(".written:nth-of-type(3)").rect, tab.find(".canvas img")
    down = (line["y"] + line["height"] / 2 - canvas.rect["y"]) / canvas.rect["height"]
    tab.drag(canvas, (0.5, down))
    tab.find("button", "Move to the chosen line").click()
    tab.find(".listed", "lines 1 to 2")

    tab.find("a", "Search the collection with it").click()
    tab.drag(tab.find(".canvas img"), (0.02, 0.02), (0.5, 0.3), (0.95, 0.6))
    tab.find("#writers h2", "of the region")
    tab.find("#nearest .card a").click()
    tab.find(".verdict", "signs of one writer")
