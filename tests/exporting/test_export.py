"""Exports are also validated where SAMEHAND_SCHEMAS names the schemas (see docs/export.md)."""

import json
import os
import re
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from PIL import Image

import samehand
from samehand.errors import SamehandError, UsageError
from samehand.pages.decode import read_page
from samehand.pages.sources import find_pages
from samehand.synthetic.pages import draw_page

SCHEMAS = os.environ.get("SAMEHAND_SCHEMAS")
ODD = 'Printer <b>&"; structure {type:stamp;} \\u0041 É'

ALTO = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- kept -->
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
 <Description><MeasurementUnit>pixel</MeasurementUnit></Description>
 <Tags><OtherTag ID="M" LABEL="MainZone"/><OtherTag ID="N" LABEL="MarginTextZone"/>
  <OtherTag ID="I" LABEL="InterlinearLine"/><OtherTag ID="S" LABEL="StampZone"/></Tags>
 <Layout><Page ID="p" PHYSICAL_IMG_NR="1" WIDTH="800" HEIGHT="600"><PrintSpace>
  <TextBlock ID="main" TAGREFS="M" HPOS="0" VPOS="0" WIDTH="600" HEIGHT="500">
   <TextLine ID="a" HPOS="20" VPOS="40" WIDTH="560" HEIGHT="80" BASELINE="20 100 580 100">
    <String CONTENT="In"/><SP/><String CONTENT="prin&amp;é"/><HYP CONTENT="-"/></TextLine>
   <TextLine ID="g" TAGREFS="I" HPOS="90" VPOS="120" WIDTH="200" HEIGHT="40"
    BASELINE="90 150 290 150">
    <String CONTENT="id est"/></TextLine>
   <TextLine ID="b" HPOS="20" VPOS="340" WIDTH="560" HEIGHT="80" BASELINE="20 400 580 400">
    <String CONTENT="cipio"/></TextLine>
  </TextBlock>
  <TextBlock ID="side" TAGREFS="N" HPOS="620" VPOS="40" WIDTH="160" HEIGHT="80">
   <TextLine ID="n" HPOS="620" VPOS="40" WIDTH="160" HEIGHT="80" BASELINE="620 100 780 100">
    <String CONTENT="nota"/></TextLine>
  </TextBlock>
  <TextBlock ID="stamp" TAGREFS="S" HPOS="620" VPOS="400" WIDTH="100" HEIGHT="100"/>
 </PrintSpace></Page></Layout>
</alto>"""
TEXT = {"a": "In prin&é-", "g": "id est", "b": "cipio", "n": "nota"}
TABLE = 'file,writer,region\nf1.png,A,\nf1.png,B,"0,150,300,100"\nf1.png,C,"305,10,90,60"\n'
HANDS = {"a": "A", "g": None, "b": "B", "n": "C"}


@cache
def schema(name):
    tree = etree.parse(Path(SCHEMAS, name))
    return etree.RelaxNG(tree) if name.endswith("rng") else etree.XMLSchema(tree)


def parsed(path):
    root = etree.parse(path).getroot()
    if SCHEMAS:
        names = {"TEI": "tei_all.rng", "alto": "alto-4-2.xsd", "PcGts": "pagecontent-2019.xsd"}
        schema(names[etree.QName(root).localname]).assertValid(root)
    ids = root.xpath("//@xml:id | //@id | //@ID")
    assert len(ids) == len(set(ids))
    pointers = root.xpath("//@facs | //@hand | //@new | //@TAGREFS | //@regionRef")
    assert {name.lstrip("#") for value in pointers for name in value.split()} <= set(ids)
    return root


def annotations(path):
    document = json.loads(Path(path).read_text(encoding="utf-8"))
    if SCHEMAS and document["id"].startswith("http"):
        import jsonschema

        jsonschema.validate(document, json.loads(Path(SCHEMAS, "iiif_3_0.json").read_bytes()))
    return [([body["value"] for body in a["body"]], a["target"]) for a in document["items"]]


def hands_in(path):
    """Each line's hand by its id, read as another program would."""
    root = parsed(path)
    tags = {tag.get("ID"): tag.get("LABEL") for tag in root.xpath("//*[@TYPE='hand']")}
    found = {}
    for line in root.iter("{*}TextLine"):
        names = [tags[name] for name in line.get("TAGREFS", "").split() if name in tags]
        for name in re.findall(r"hand \{name:([^;:{} ]*);", line.get("custom", "")):
            names.append(re.sub(r"\\u(....)", lambda code: chr(int(code[1], 16)), name))
        assert len(names) <= 1
        found[line.get("ID") or line.get("id")] = names[0] if names else None
    return found


def scan_of(name):
    return read_page(find_pages([name]).pages[0])


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """An image at half the size that its ALTO describes, and a table of its hands."""
    monkeypatch.chdir(tmp_path)
    Image.new("L", (400, 300), 255).save("f1.png")
    Path("f1.xml").write_text(ALTO, encoding="latin-1")
    Path("hands.csv").write_text(TABLE)


def test_alto_gains_the_hands_and_nothing_else():
    before = Path("f1.xml").read_bytes()
    result = samehand.export("hands.csv", "alto", "out")
    assert (result.files, result.pages, result.hands) == ([Path("out/f1.xml")], 1, ["A", "B", "C"])
    assert hands_in("out/f1.xml") == HANDS
    assert "1 line in margins or between lines" in " ".join(result.run.notes)
    assert Path("f1.xml").read_bytes() == before
    root = parsed("out/f1.xml")
    assert [b.get("TAGREFS") for b in root.iter("{*}TextBlock")] == ["M", "N samehand_hand3", "S"]
    stripped = re.sub(r'<OtherTag ID="samehand.*?/>| ?samehand_\w+', "", etree.tounicode(root))
    assert stripped.replace(' TAGREFS=""', "") == etree.tounicode(etree.fromstring(before))
    assert root.getprevious().text == " kept "


@pytest.mark.parametrize("formats", ["page page", "page alto", "alto page", "alto alto"])
def test_an_export_reads_back_and_is_exported_again(formats):
    first, second = formats.split()
    original = scan_of("f1.png").text
    samehand.export("f1.png", first, "one", labels={"f1.png": ODD})
    assert hands_in("one/f1.xml") == {"a": ODD, "g": None, "b": ODD, "n": None}
    Path("one/f1.xml").replace("f1.xml")
    samehand.export("hands.csv", second, "two")
    assert hands_in("two/f1.xml") == HANDS
    assert "Printer" not in Path("two/f1.xml").read_text(encoding="utf-8")
    for _ in first, second:
        zones = scan_of("f1.png").text
        assert [zone.text for zone in zones] == list(TEXT.values())
        assert [zone.kind for zone in zones] == ["main", "addition", "main", "addition"]
        assert np.allclose([z.baseline for z in zones], [z.baseline for z in original], atol=1)
        Path("f1.xml").write_bytes(Path("two/f1.xml").read_bytes())


def test_alto_2_moves_to_version_4():
    old = re.sub(r'<Tags>.*</Tags>| TAGREFS="\w"', "", ALTO.replace("v4#", "v2#"), flags=re.S)
    Path("f1.xml").write_text(old, encoding="latin-1")
    samehand.export("hands.csv", "alto", "out")
    assert hands_in("out/f1.xml") == HANDS | {"g": "A"}
    assert b"ns-v2" not in Path("out/f1.xml").read_bytes()


def test_tei_has_the_text_with_its_hands():
    Image.new("L", (400, 300), 255).save("f 2.png")
    Image.new("L", (400, 300), 255).save("f3.png")
    more = 'f 2.png,,\nf3.png,"{}\x01","10,20,30,40"\n'.format(ODD.replace('"', '""'))
    Path("hands.csv").write_text(TABLE + more, encoding="utf-8")
    samehand.export("hands.csv", "tei", "out/hands.xml")
    root = parsed("out/hands.xml")
    notes = [note.text for note in root.iter("{*}handNote")]
    assert notes[:4] == ["A", "B", "C", ODD + "\ufffd"]
    shifts = [(s.get("new"), (s.tail or "").strip()) for s in root.iter("{*}handShift")]
    assert shifts == [
        ("#hand1", TEXT["a"]),
        ("#hand2", "cipio"),
        ("#unattributed", ""),
        ("#hand4", ""),
    ]
    added = [(a.get("hand"), a.get("place"), a.text) for a in root.iter("{*}add")]
    assert added == [("#unattributed", "above", "id est"), ("#hand3", "margin", "nota")]
    assert [g.get("url") for g in root.iter("{*}graphic")][:2] == ["../f1.png", "../f%202.png"]
    boxes = {
        z.get("n"): [z.get(k) for k in ("ulx", "uly", "lrx", "lry")] for z in root.iter("{*}zone")
    }
    assert boxes["a"] == ["10", "20", "290", "60"]
    assert boxes[None] == ["10", "20", "40", "60"]


def test_a_row_without_a_hand_is_not_given_that_of_its_page():
    table = 'file,hand,region,kind\nf1.png,1,,main\nf1.png,,"0,150,300,100",Display\n'
    Path("hands.csv").write_text(table)
    samehand.export("f1.png", "page", "out", labels="hands.csv")
    assert hands_in("out/f1.xml") == {"a": "1", "g": None, "b": None, "n": None}
    Path("out/f1.xml").replace("f1.xml")
    assert scan_of("f1.png").text[2].kind == "display"


def test_a_region_with_no_line_is_reported():
    Path("hands.csv").write_text(TABLE + 'f1.png,D,"0,260,100,30"\n')
    notes = samehand.export("hands.csv", "alto", "out").run.notes
    assert any("no hand was added for: f1.png#xywh=0,260,100,30" in note for note in notes)


@pytest.fixture(scope="module")
def two_hands():
    return np.vstack([draw_page(1, 2, lines=5), draw_page(3, 1, lines=5)])


@pytest.mark.parametrize(("to", "turns"), [("page", 0), ("alto", 1)])
def test_a_table_from_cluster_exports_with_our_own_lines(cli, two_hands, to, turns):
    Image.fromarray(np.rot90(two_hands, turns)).save("leaf.png")
    assert cli("cluster", "leaf.png", "--in-order", "--csv", "t/t.csv").exit_code == 0
    assert cli("export", "t/t.csv", "--to", to, "-o", to).exit_code == 0
    assert list(hands_in(f"{to}/leaf.xml").values()) == ["1"] * 5 + ["2"] * 5
    assert len(scan_of("leaf.png").text) == 10
    assert [row.hand for row in samehand.cluster("leaf.png", in_order=True)] == [1, 2]


def test_a_collection_exports_its_regions_and_a_pdf_page_gets_an_image(two_hands):
    leaf = Image.fromarray(two_hands)
    leaf.save("book.pdf", save_all=True, append_images=[leaf])
    lower = f"book.pdf#page=2&xywh=0,{leaf.height // 2},{leaf.width},{leaf.height // 2}"
    labels = {"book.pdf#page=2": "A", lower: "B"}
    samehand.index("archive", list(labels), labels=labels)
    for _ in range(2):
        files = samehand.export("archive", "page", "out").files
    assert files == [Path("out/book_0002.xml"), Path("out/book_0002.png")]
    assert list(hands_in(files[0]).values()) == ["A"] * 5 + ["B"] * 5
    assert len(scan_of(files[1]).text) == 10
    Path("book.pdf").unlink()
    samehand.export("archive", "tei", "hands.xml")
    assert [s.get("new") for s in parsed("hands.xml").iter("{*}handShift")] == ["#hand1", "#hand2"]


@pytest.fixture
def manifest(tmp_path, monkeypatch, two_hands):
    """One canvas, whose units are half of its image's pixels."""
    monkeypatch.setenv("SAMEHAND_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Image.fromarray(two_hands).save("served.png")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}"
        canvas = {
            "@id": f"{home}/canvas/1",
            "label": "f. 12r",
            "width": 2 * two_hands.shape[1],
            "height": 2 * len(two_hands),
            "images": [{"resource": {"@id": f"{home}/served.png"}}],
        }
        document = {"@type": "sc:Manifest", "sequences": [{"canvases": [canvas]}]}
        Path("ms.json").write_text(json.dumps(document))
        yield canvas["@id"]
        server.shutdown()


def test_annotations_point_at_the_canvas_in_its_own_units(cli, manifest):
    rows = json.loads(cli("cluster", "ms.json", "--in-order", "--json", "--csv", "t/t.csv").stdout)
    assert cli("export", "t/t.csv", "--to", "iiif", "-o", "hands.json").exit_code == 0
    boxes = [",".join(str(2 * n) for n in row["region"]) for row in rows]
    expected = [([f"Hand {n + 1}"], f"{manifest}#xywh={boxes[n]}") for n in range(2)]
    assert annotations("hands.json") == expected
    samehand.export("t/t.csv", "tei", "hands.xml")
    assert parsed("hands.xml").find(".//{*}pb").get("n") == "f. 12r"


def test_annotations_have_ids_of_their_own_and_the_file_its_address(manifest):
    def ids(hand, **options):
        samehand.export("ms.json", "iiif", "hands.json", labels={"f. 12r": hand}, **options)
        [(tags, target)] = annotations("hands.json")
        assert tags == [hand] and target.startswith(f"{manifest}#xywh=0,0,")
        document = json.loads(Path("hands.json").read_bytes())
        return document["id"], document["items"][0]["id"]

    assert len({*ids(ODD), *ids("Orm")}) == 4
    assert ids("Orm", address="https://example.org/a b.json")[0] == "https://example.org/a%20b.json"
    with pytest.raises(UsageError, match="where the file will be published"):
        ids("Orm", address="hands.json")


def test_page_is_read_by_its_indices_and_a_triangle_is_valid_tei():
    line = """<TextLine id="l{0}" index="{0}"><Coords points="10,{0}0 300,{0}5 20,{0}9"/>
    <TextEquiv index="2"><Unicode>doubtful</Unicode></TextEquiv>
    <TextEquiv index="1"><Unicode>line {0}</Unicode></TextEquiv></TextLine>"""
    Path("f1.xml").write_text(
        '<PcGts><Page imageWidth="400" imageHeight="300"><TextRegion id="r">'
        f"{line.format(2)}{line.format(1)}</TextRegion></Page></PcGts>"
    )
    samehand.export("f1.png", "tei", "hands.xml", labels={"f1.png": "A"})
    root = parsed("hands.xml")
    assert " ".join("".join(root.find("{*}text").itertext()).split()) == "line 1 line 2"
    assert root.xpath("//*[@n='l1']/@points") == ["10,10 300,15 20,19 10,10"]


def test_annotations_of_local_images_point_at_their_files():
    samehand.export("hands.csv", "iiif", "out/hands.json")
    assert annotations("out/hands.json")[:2] == [
        (["A"], "../f1.png"),
        (["B"], "../f1.png#xywh=0,150,300,100"),
    ]


def test_namesakes_get_files_of_their_own():
    for name in "a/f1.png", "a/f1.tif", "b/f1.png":
        Path(name).parent.mkdir(exist_ok=True)
        Image.open("f1.png").save(name)
    files = samehand.export(["a", "b"], "alto", "out", writer_pattern="(f)").files
    assert files == [Path("out", name) for name in ("a/f1.png.xml", "a/f1.tif.xml", "b/f1.xml")]
    assert all(parsed(file).find(".//{*}TextBlock").get("TAGREFS") for file in files)


@pytest.mark.parametrize(
    ("to", "output", "file"),
    [("tei", "h.xml", "h.xml"), ("iiif", "h.json", "h.json"), ("alto", "out", "out/f1.xml")],
)
def test_only_an_export_that_nobody_edited_is_replaced(to, output, file):
    samehand.export("f1.png", to, output, labels={"f1.png": "First"})
    samehand.export("f1.png", to, output, labels={"f1.png": "Second"})
    edited = Path(file).read_bytes().replace(b"Second", b"Mine")
    Path(file).write_bytes(edited)
    with pytest.raises(UsageError, match="has been edited since"):
        samehand.export("hands.csv", to, output)
    assert Path(file).read_bytes() == edited


@pytest.mark.parametrize(
    ("to", "output", "message"),
    [
        ("alto", ".", "f1.xml is an input"),
        ("tei", "f1.xml", "f1.xml is an input"),
        ("tei", "hands.csv", "name it as in hands.xml"),
        ("page", "hands.xml", "name a folder"),
        ("mets", "out", "tei, page, alto or iiif"),
    ],
)
def test_refuses_a_wrong_output(to, output, message):
    with pytest.raises(UsageError, match=message):
        samehand.export("hands.csv", to, output, layout=False)


def test_says_what_could_not_be_exported(cli):
    with pytest.raises(SamehandError, match="no page has a hand"):
        samehand.export("f1.png", "tei", "h.xml")
    Image.open("f1.png").save("f2.png")
    Path("f2.xml").write_text(ALTO[:300])
    result = cli("export", ".", "--writer-pattern", "(f)", "--to", "page", "-o", "out")
    assert result.exit_code == 3
    assert "f2.xml is not well-formed" in result.stderr
    assert os.listdir("out") == ["f1.xml"]  # noqa: PTH208
