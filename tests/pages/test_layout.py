from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from samehand.errors import PageError
from samehand.pages.decode import layout_file
from samehand.pages.sources import find_pages

BOX = [[10, 5], [30, 5], [30, 15], [10, 15]]
POINTS = "100,50 300,50 300,150 100,150"


def alto(body, size='WIDTH="800" HEIGHT="480"'):
    return (
        '<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">'
        "<Description><MeasurementUnit>mm10</MeasurementUnit></Description>"
        '<Tags><OtherTag ID="s" LABEL="StampZone:tax"/><OtherTag ID="m" LABEL="MainZone"/></Tags>'
        f"<Layout><Page {size}><PrintSpace>{body}</PrintSpace></Page></Layout></alto>"
    )


def block(points=POINTS, tag="m"):
    line = f'<TextLine><Shape><Polygon POINTS="{points}"/></Shape></TextLine>'
    return f'<TextBlock TAGREFS="{tag}">{line}</TextBlock>'


def page_xml(body):
    return f'<PcGts><Page imageWidth="800" imageHeight="480">{body}</Page></PcGts>'


def region(attributes="", points=POINTS, of_line=""):
    line = f'<TextLine {of_line}><Coords points="{points}"/></TextLine>'
    return f'<TextRegion {attributes}><Coords points="0,0 0,0"/>{line}</TextRegion>'


@pytest.fixture
def beside(touch, read):
    def beside(xml, fragment="", encoding="utf-8"):
        touch("a.png")
        Path("a.xml").write_text(xml, encoding)
        return read("a.png" + fragment)

    return beside


@pytest.mark.parametrize(
    "xml",
    [
        alto(block()),
        alto(block("100.0 50 300 50.0 300 150 100 150")),
        alto(block("(100,50) (300,50) (300,150) (100,150)")),
        alto('<TextBlock HPOS="100" VPOS="50" WIDTH="200" HEIGHT="100"/>'),
        alto(block() + block("0,0 9,0 9,9", tag="s") + block("0,0 0,0")),
        page_xml(region()),
        page_xml(region('production="handwritten-printscript"') + region('production="printed"')),
        page_xml(region('production="printed"', of_line='production="handwritten-cursive"')),
        page_xml(region() + region(of_line='production="typewritten"')),
        page_xml(region() + region('type="drop-capital"', of_line='production="other"')),
        page_xml(region() + region('custom="structure {type:GraphicZone;}"')),
        page_xml(region('type="paragraph"') + region('type="drop-capital"')),
        page_xml(f"<TableRegion>{region()}</TableRegion>"),
    ],
)
def test_handwritten_outlines_are_scaled_to_the_image(beside, xml):
    scan = beside(xml)
    np.testing.assert_allclose(scan.text, [BOX])
    assert Path(scan.layout).name == "a.xml"


def test_outlines_follow_a_region_that_touches_them(beside):
    np.testing.assert_allclose(beside(alto(block()), "#xywh=5,5,20,20").text, [np.array(BOX) - 5])
    assert beside(alto(block()), "#xywh=40,20,20,20").layout is None


def test_a_page_of_stamps_has_no_text_inside(beside):
    (outline,) = beside(alto(block(tag="s"))).text
    assert outline.max() < 0


@pytest.mark.parametrize("xml", ["<mets/>", "not XML", alto("")])
def test_other_xml_is_passed_over(beside, xml):
    assert beside(xml).layout is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ('<!DOCTYPE alto [<!ENTITY a "b">]>' + alto("&a;"), "entities"),
        (alto(block())[:-20], "well-formed"),
        (alto(block("1 2 x y")), "coordinates"),
        (alto(block(), 'WIDTH="400" HEIGHT="480"'), "shape"),
        (alto(block(), ""), "page size"),
    ],
)
def test_a_faulty_layout_is_named_and_can_be_turned_off(beside, read, xml, cause, encoding):
    with pytest.raises(PageError, match=f"a.xml .*{cause}"):
        beside(xml, encoding=encoding)
    assert read("a.png", layout=False).text == ()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_outlines_drawn_on_a_sideways_photograph_turn_with_it(tmp_path, read, orientation):
    stored = np.full((48, 80), 255, np.uint8)
    stored[5:15, 10:30] = 0
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.xml").write_text(alto(block()))
    scan = read(tmp_path / "a.png")
    ink = np.argwhere(scan.grey == 0)[:, ::-1]
    np.testing.assert_allclose(scan.text[0].min(axis=0), ink.min(axis=0))
    np.testing.assert_allclose(scan.text[0].max(axis=0), ink.max(axis=0) + 1)


def test_layout_in_an_export_folder_or_beside_a_link(touch):
    touch("a.png", "store/blob")
    Path("page").mkdir()
    Path("b.png").symlink_to("store/blob")
    for name in ("page/a.xml", "b.xml"):
        Path(name).write_text(page_xml(region()))
    found = [layout_file(page) for page in find_pages(["a.png", "b.png"]).pages]
    assert found == [Path("page/a.xml").resolve(), Path("b.xml").resolve()]


@pytest.mark.parametrize("name", ["open/wills/AD78_0002_1.webp", "page-xml/0001.jpg"])
def test_real_layouts_lie_on_their_pages(data, read, name):
    scan = read(data / name)
    points = np.concatenate(scan.text)
    assert len(scan.text) > 5
    assert (points >= 0).all()
    assert (points <= scan.grey.shape[::-1]).all()
