import io
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from samehand.errors import PageError
from samehand.io import download
from samehand.pages.decode import read_page
from samehand.pages.sources import find_pages


@pytest.fixture
def server(tmp_path, monkeypatch, grey):
    """Answers each path with its replies in turn, and then repeats the last."""
    state = SimpleNamespace(replies={}, asked=[], pauses=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            replies = state.replies.get(self.path, [(404, {}, b"")])
            reply = replies.pop(0) if len(replies) > 1 else replies[0]
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("SAMEHAND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download.time, "sleep", state.pauses.append)
    monkeypatch.setattr(download, "_resume_at", {})
    Image.fromarray(grey).save(png := io.BytesIO(), "PNG")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.005], daemon=True).start()
        state.url, state.image = f"http://127.0.0.1:{httpd.server_port}", png.getvalue()
        yield state
        httpd.shutdown()


def manifest(version, *canvases):
    if version == 2:
        listed = [{"label": label, "images": [{"resource": image}]} for label, image in canvases]
        return {"@type": "sc:Manifest", "sequences": [{"canvases": listed}]}
    listed = [
        {"label": {"none": [label]}, "items": [{"items": [{"body": image}]}]}
        for label, image in canvases
    ]
    return {"type": "Manifest", "items": listed}


def service(version, base):
    if version == 2:
        return {"@id": base, "profile": "http://iiif.io/api/image/2/level1.json"}
    return [
        {"id": base + "/auth", "type": "AuthCookieService1"},
        {"id": base, "type": "ImageService3"},
    ]


def one_page(server):
    server.replies["/m"] = [manifest(3, ("1r", {"id": f"{server.url}/a"}))]
    return find_pages([f"{server.url}/m"]).pages[0]


@pytest.mark.parametrize("version", [2, 3])
def test_labels_ranges_and_a_second_run_without_downloads(server, grey, version):
    images = [{"@id" if version == 2 else "id": f"{server.url}/{n}"} for n in range(4)]
    images[1] = {"@type": "oa:Choice", "default": images[1]}
    if version == 3:
        images[1] = {"type": "Choice", "items": [images[1]["default"]]}
    labels = ["cover", "f. 1r", "blank", "blank"]
    server.replies = {f"/{n}": [server.image] for n in range(4)}
    server.replies["/m"] = [manifest(version, *zip(labels, images, strict=True))]
    for _ in range(2):
        pages = find_pages([f"{server.url}/m#page=2-3"]).pages
        assert [page.name for page in pages] == ["f. 1r", "blank (3)"]
        assert all(np.array_equal(read_page(page).grey, grey) for page in pages)
    assert server.asked == ["/m", "/1", "/2"]


LEVEL = "http://iiif.io/api/image/2/level{}.json"
SIZES = [{"width": 500, "height": 750}, {"width": 250, "height": 375}]


@pytest.mark.parametrize(
    ("version", "info", "size"),
    [
        (3, {"type": "ImageService3", "maxWidth": 1000}, "max"),
        (2, {"profile": [LEVEL.format(1)]}, "full"),
        (2, {"profile": [LEVEL.format(1), {"maxWidth": 1500}]}, "1000,"),
        (2, {"profile": [LEVEL.format(2), {"maxWidth": 9000}]}, "full"),
        (2, {"profile": [LEVEL.format(2), {"maxArea": 1_500_000}]}, "1000,"),
        (2, {"profile": [LEVEL.format(0), {"maxWidth": 1000}], "sizes": SIZES}, "500,"),
    ],
)
def test_only_an_offered_size_is_asked_for(server, read, version, info, size):
    image = {"@id": f"{server.url}/small", "service": service(version, f"{server.url}/i")}
    wanted = f"/i/full/{size}/0/default.jpg"
    server.replies = {
        "/m": [manifest(version, ("1r", image))],
        "/i/info.json": [{"width": 2000, "height": 3000} | info],
        wanted: [server.image],
    }
    read(f"{server.url}/m")
    assert server.asked == ["/m", "/i/info.json", wanted]


@pytest.mark.parametrize("size", ["500,", "500,750"])
def test_an_undeclared_cap_falls_back_to_a_listed_size(server, read, size):
    info = {"protocol": "http://iiif.io/api/image", "width": 900, "height": 1350, "sizes": SIZES}
    server.replies["/i/info.json"] = [info | service(2, f"{server.url}/i")]
    server.replies[f"/i/full/{size}/0/default.jpg"] = [server.image]
    assert read(f"{server.url}/i/info.json").grey.shape == (48, 80)


def test_an_image_is_read_though_its_info_is_a_web_page(server, read, grey):
    address = "/i/full/full/0/default.jpg"
    server.replies = {"/i/info.json": [b"<html>Home</html>"], address: [server.image]}
    assert np.array_equal(read(server.url + address).grey, grey)


@pytest.mark.parametrize(("version", "size"), [(2, "full"), (3, "max")])
def test_canvases_that_select_from_one_image_are_each_their_own_part(server, version, size):
    whole = {"id": f"{server.url}/small", "service": service(version, f"{server.url}/i")}
    kind, specific, source = ("@type", "oa:", "full") if version == 2 else ("type", "", "source")
    selector = {kind: "iiif:ImageApiSelector" if version == 2 else "ImageApiSelector"}
    parts = [{"region": "0,0,40,48"}, {"region": "pct:50,0,50,100"}, {"rotation": "90"}]
    images = [
        {kind: f"{specific}SpecificResource", source: whole, "selector": selector | part}
        for part in parts
    ]
    wanted = [f"0,0,40,48/{size}/0", f"pct:50,0,50,100/{size}/0", f"full/{size}/90"]
    wanted = [f"/i/{request}/default.jpg" for request in wanted]
    server.replies = {request: [server.image] for request in wanted}
    server.replies["/m"] = [manifest(version, *zip("abc", images, strict=True))]
    server.replies["/i/info.json"] = [
        {"@context": f"http://iiif.io/api/image/{version}/context.json", "width": 80, "height": 48}
    ]
    for page in find_pages([f"{server.url}/m"]).pages:
        read_page(page)
    assert [path for path in server.asked if path.endswith(".jpg")] == wanted


def test_a_fragment_on_an_image_crops_it(server, grey):
    halves = [(f"f{x}", {"@id": f"{server.url}/a#xywh={x},0,40,48"}) for x in (0, 40)]
    server.replies = {"/m": [manifest(2, *halves)], "/a": [server.image]}
    pages = find_pages([f"{server.url}/m"]).pages
    assert np.array_equal(np.hstack([read_page(page).grey for page in pages]), grey)
    assert server.asked == ["/m", "/a"]


def test_a_manifest_cannot_name_a_local_file(server, touch, tmp_path):
    touch("own.png")
    addresses = [(tmp_path / "own.png").as_uri(), str(tmp_path / "own.png"), "own.png"]
    server.replies["/m"] = [manifest(3, *[(a, {"id": a}) for a in addresses], ("none", None))]
    found = find_pages([f"{server.url}/m"])
    assert (len(found.pages), len(found.skipped)) == (0, 4)

    server.replies["/a"] = [(302, {"Location": addresses[0]}, b"")]
    assert "cannot be downloaded" in find_pages([f"{server.url}/a"]).skipped[0].cause


def test_retries_honour_retry_after(server):
    cut = (200, {"Content-Length": 9999}, server.image)
    server.replies["/a"] = [cut, (429, {"Retry-After": 30}, b""), server.image]
    read_page(one_page(server))
    assert server.asked.count("/a") == 3
    assert max(server.pauses) == pytest.approx(30, abs=5)


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        ((404, {}, b""), "404", 1),
        ((503, {}, b""), "503", 4),
        ((503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b""), "asked for a pause", 1),
        ((200, {"Content-Length": 2**40}, b""), "over the limit", 1),
        (b"<html>Sign in</html>", "other than an image", 1),
        (b"\xff\xd8\xff\xda cut", "truncated", 1),
    ],
)
def test_a_failure_is_named_and_never_cached(server, reply, cause, requests):
    server.replies["/a"] = [reply]
    page = one_page(server)
    with pytest.raises(PageError, match=cause):
        read_page(page)
    assert server.asked.count("/a") == requests
    assert not download.cache_path(page.source).exists()


@pytest.mark.parametrize("body", [b"<html>", [], {"items": 3}, {"type": "Collection"}])
def test_what_is_not_a_manifest(server, body):
    server.replies["/m"] = [body]
    assert "IIIF" in find_pages([f"{server.url}/m"]).skipped[0].cause


def test_an_old_manifest_is_renewed_or_else_kept(server):
    one_page(server)
    for reply in (manifest(3, ("new", {"id": f"{server.url}/a"})), (404, {}, b"")):
        os.utime(download.cache_path(f"{server.url}/m"), (0, 0))
        server.replies["/m"] = [reply]
        assert find_pages([f"{server.url}/m"]).pages[0].name == "new"
