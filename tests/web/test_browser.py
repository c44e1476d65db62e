"""The five tasks, as a person does them."""

import base64
import re
import shutil

import pytest

import samehand

playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright: the dev extra")
expect = playwright.expect
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs a browser: install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser, serve):
    """Opens a collection, and fails the test if a script breaks or anything leaves the server."""
    faults = []
    page = browser.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))

    def open_link(collection):
        link = serve(collection)
        own = link.partition("?")[0], "data:"
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(link)
        return page

    yield open_link
    page.close()
    assert not faults


def drop(page, files):
    page.evaluate(
        """files => {
            const dataTransfer = new DataTransfer();
            for (const [name, text] of Object.entries(files)) {
                const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
                dataTransfer.items.add(new File([bytes], name));
            }
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        {name: base64.b64encode(content).decode() for name, content in files.items()},
    )


def test_adding_dropped_files(tab, samples, tmp_path):
    collection = samehand.Collection(tmp_path / "new", create=True)
    page = tab(collection)
    page.get_by_role("link", name="Add pages").click()
    page.get_by_label("Writer").fill("Ælfric")
    scan = (samples / "hand01_page1.png").read_bytes()
    drop(page, {"leaf.png": scan, "notes.png": b"not a picture"})
    expect(page.get_by_role("status")).to_have_text("Added 1 page.")
    expect(page.locator("#added")).to_contain_text("Cannot read notes.png")
    [entry] = collection.browse().entries
    assert entry.page.writer == "Ælfric"
    assert [copy.read_bytes() for copy in collection.path.rglob("*.png")] == [scan]


def test_browsing_and_labelling_by_keyboard(tab, archive):
    page = tab(archive)
    expect(page.locator(".card")).to_have_count(36)
    page.get_by_label("By writer").press_sequentially("hand02\n")
    expect(page.locator(".card")).to_have_count(3)
    page.get_by_role("link", name="hand02_page1.png").focus()
    for key in "Tab", "Space", "Enter":
        page.keyboard.press(key)
    page.keyboard.type("<b>Orm</b>\n")
    expect(page.locator(".said")).to_contain_text("Labelled 1 page as <b>Orm</b>.")
    expect(page.locator(".card")).to_have_count(2)
    assert archive.entry(4).page.writer == "<b>Orm</b>"
    page.get_by_role("button", name="Undo").press("Enter")
    expect(page.locator(".card")).to_have_count(3)
    assert archive.entry(4).page.writer == "hand02"


def test_searching_with_a_dropped_page_and_a_drawn_region(tab, archive, samples):
    archive.remove(7)
    page = tab(archive)
    page.get_by_role("link", name="Search").click()
    page.wait_for_url("**/search")
    drop(page, {"who.png": (samples / "hand03_page1.png").read_bytes()})
    expect(page.locator("#writers td a").first).to_have_text("hand03")
    expect(page.locator("#nearest .card").first).to_contain_text("hand03_page")
    assert len(archive) == 35

    page.wait_for_load_state()
    box = page.locator(".canvas img").bounding_box()
    page.mouse.move(box["x"] + 0.02 * box["width"], box["y"] + 0.02 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.92 * box["width"], box["y"] + 0.62 * box["height"], steps=3)
    page.mouse.up()
    expect(page.locator("#writers h2")).to_have_text("Likeliest writers of the region")
    assert float(page.get_by_label("Height").input_value()) == pytest.approx(60, abs=1)
    expect(page.locator("#writers td a").first).to_have_text("hand03")


def test_opening_a_pair(tab, archive):
    page = tab(archive)
    page.get_by_label("Tick hand01_page1.png").check()
    page.get_by_label("Tick hand01_page2.png").check()
    page.get_by_role("button", name="Compare").click()
    [pair] = samehand.compare(archive.subset(1), archive.subset(2), reference=archive)
    expect(page.locator(".verdict")).to_have_text(pair.verdict, ignore_case=True)
    expect(page.get_by_alt_text(re.compile("^Map of"))).to_have_count(2)
    lens = page.locator(".lens").first
    before = lens.locator("img").bounding_box()["width"]
    lens.press("+")
    lens.press("+")
    assert lens.locator("img").bounding_box()["width"] == pytest.approx(2 * before, rel=0.05)
    with page.expect_download() as saved:
        page.get_by_role("link", name="Save as a report").click()
    assert "Disguise and forgery are not detected" in saved.value.path().read_text("utf-8")


def test_working_through_an_audit_and_exporting(tab, archive):
    archive.label(1, "hand05")
    archive.label(35, "hand07")
    page = tab(archive)
    page.get_by_role("link", name="Audit").click()
    page.get_by_role("button", name="Run the audit").click()
    page.get_by_role("button", name="Label as hand01").click()
    expect(page.get_by_role("button", name="Label as hand01")).to_have_count(0)
    case = page.locator(".case", has=page.locator(".query", has_text="hand12_page2"))
    case.get_by_role("button", name="Keep hand07").click()
    expect(case).to_have_count(0)
    assert archive.entry(35).confirmed

    page.get_by_role("link", name="Labels").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Export the labels").click()
    rows = saved.value.path().read_text("utf-8")
    assert "hand01_page1.png,hand01" in rows and "hand12_page2.png,hand07" in rows
