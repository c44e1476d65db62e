import html
import io
import re
import shutil
import signal
import subprocess
import sys

import httpx
import pytest
from PIL import Image

import samehand
from samehand.web import guard

MARKUP = "<img src=x onerror=alert(1)>'\"&"


def test_nothing_is_served_without_the_token(serve, archive):
    link = serve(archive)
    origin = link.partition("/?")[0]
    for path in "/", "/thumbnails/1", "/labels.csv", "/static/workbench.js", "/?token=wrong%C3%A9":
        answer = httpx.get(origin + path, trust_env=False)
        assert answer.status_code == 403
        assert "archive" not in answer.text and "hand01" not in answer.text
    cookie = httpx.get(link, trust_env=False).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite" in cookie
    assert link != serve(archive)


def test_other_hosts_and_origins_are_refused(visit, archive):
    client, change = visit(archive), {"p": 1, "writer": "x"}
    assert client.get("/", headers={"Host": "other.invalid"}).status_code == 400
    for origin in "http://other.invalid", "http://127.0.0.1:1", "null", "":
        assert (
            client.post("/labels/set", data=change, headers={"Origin": origin}).status_code == 403
        )
    assert archive.entry(1).page.writer == "hand01"
    assert client.post("/labels/set", data=change).status_code == 200
    assert archive.entry(1).page.writer == "x"


def test_uploads_are_limited(visit, archive, monkeypatch):
    client = visit(archive)
    monkeypatch.setattr(guard, "MAX_BYTES", 1000)
    assert client.post("/add", files={"files": ("a.png", bytes(2000))}).status_code == 413
    assert client.post("/add", content=iter([b"of no stated length"])).status_code == 411


def test_only_the_collections_pages_are_served(visit, archive, samples):
    client, outside = visit(archive), samples / "hand01_page1.png"
    archive.remove(1)
    for path in "/thumbnails/1", "/pictures/1", "/excerpts/999", "/docs", "/pictures/..%2Fx":
        assert client.get(path).status_code == 404
    assert client.get("/search", params={"q": str(outside)}).status_code == 404
    table = f"file,writer\n{outside},x\n".encode()
    assert client.post("/search", files={"file": ("labels.csv", table)}).status_code == 400
    assert "Cannot read" in client.post("/add", files={"files": ("labels.csv", table)}).text
    assert len(archive) == 35


def test_names_and_labels_stay_text(visit, archive, samples):
    client = visit(archive)
    scan = (samples / "hand02_page1.png").read_bytes()
    answers = [
        client.post("/search", files={"file": (MARKUP, scan)}),
        client.post("/labels/set", data={"p": [1, 2], "writer": MARKUP}),
        client.get("/", params={"writer": MARKUP, "name": MARKUP}),
        client.post("/search", files={"file": (MARKUP, b"broken")}),
        *map(client.get, ["/labels", "/search?q=1", "/search/writers?q=3", "/pair?p=1&p=4"]),
    ]
    for answer in answers:
        assert "<img src=x" not in answer.text
        assert "<img src=x onerror" in html.unescape(answer.text)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/pair?p=1", "exactly two"),
        ("/?at=first", "not understood: at"),
        ("/search?q=1@0,0,0,5", "in percent"),
        ("/search?q=1&region=nan&region=1", "in percent"),
    ],
)
def test_bad_addresses_are_explained(visit, archive, path, words):
    answer = visit(archive).get(path)
    assert answer.status_code == 400 and words in answer.text


def test_a_search_shows_the_librarys_answer_and_sees_changes(visit, archive):
    client = visit(archive)
    [ranking] = samehand.search(archive.subset(1), archive, top=12)
    shown = re.findall(r"distance (\d\.\d+)", client.get("/search?q=1").text)
    assert shown == [f"{match.distance:.3f}" for match in ranking.matches]
    assert "Orm" not in client.get("/search/writers?q=1").text
    samehand.Collection(archive.path).label([2, 3], "Orm")
    assert "Orm" in client.get("/search/writers?q=1").text


def test_a_region_is_not_matched_with_its_own_page(visit, archive):
    client = visit(archive)
    found = re.findall(r"/thumbnails/(\d+)", client.get("/search?q=1@0,0,100,60").text)
    assert len(found) == 12 and "1" not in found
    assert "no writing" in client.get("/search?q=1@0,0,1,1").text


def test_each_page_of_a_dropped_pdf_can_be_asked_about(visit, archive, samples):
    client, pdf = visit(archive), io.BytesIO()
    first, second = (Image.open(samples / f"hand0{n}_page1.png") for n in (4, 9))
    first.save(pdf, "PDF", save_all=True, append_images=[second])
    page = client.post("/search", files={"file": ("book.pdf", pdf.getvalue())})
    following = client.get(re.search(r'href="([^"]+)">Next', page.text)[1])
    assert re.search(r"/thumbnails/(\d+)", following.text)[1] == "25"
    client.post("/add/dropped", data={"q": following.url.params["q"]})
    assert archive.browse(name="book.pdf").total == 2


def test_undo_never_takes_back_another_change(visit, archive):
    client = visit(archive)
    page = client.post("/labels/set", data={"p": 1, "writer": "Orm"}).text
    undo = {"change": re.search(r'name="change" value="(\d+)"', page)[1]}
    assert client.post("/labels/undo", data=undo).status_code == 200
    assert client.post("/labels/undo", data=undo).status_code == 400
    assert client.post("/labels/set", data={"p": 1, "writer": " "}).status_code == 400
    assert archive.entry(1).page.writer == "hand01"


def test_thumbnails_stand_in_for_offline_originals(visit, samples, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    for name in "hand01_page1.png", "hand01_page2.png":
        shutil.copy(samples / name, scans)
    samehand.index(tmp_path / "held", scans)
    shutil.rmtree(scans)
    collection = samehand.Collection(tmp_path / "held")
    client = visit(collection)
    assert client.get("/pictures/1").content == collection.thumbnail(1)
    assert "hand01_page2.png" in client.get("/search?q=1").text
    assert "not to scale" in client.get("/pair/evidence?p=1&p=2").text


def test_every_page_of_an_empty_collection_opens(visit, tmp_path):
    client = visit(samehand.Collection(tmp_path / "new", create=True))
    for path in "/", "/search", "/audit":
        assert "no pages yet" in client.get(path).text
    assert client.get("/labels").status_code == client.get("/add").status_code == 200


def test_the_command_makes_the_collection_and_listens_on_loopback(tmp_path):
    line = [sys.executable, "-m", "samehand", "serve", tmp_path / "new", "--port", "0"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            link = server.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:")
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
                assert "no pages yet" in client.get(link).text
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


def test_a_missing_extra_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = cli("serve", tmp_path / "new")
    assert result.exit_code == 1 and "pip install fastapi" in result.stderr
    assert not (tmp_path / "new").exists()
