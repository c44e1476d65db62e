"""PAGE XML, with each hand in the `custom` attribute of its lines and regions."""

import re
from datetime import UTC, datetime

from lxml import etree

from samehand.exporting.attribution import MarkedPage
from samehand.exporting.documents import (
    Element,
    Ids,
    add,
    in_image,
    legal,
    marked_items,
    new_root,
    outline_of,
    points_text,
    reopened,
    serialised,
)
from samehand.io.transcript import Item
from samehand.version import __version__

_NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15"
_WITH_CUSTOM = re.compile(r".*/pagecontent/20(1[3-9]|[2-9]\d)-")  # Earlier versions lack it.
_OUR_TAG = re.compile(r"\s*\bhand \{(?:name:[^;}]*;)? ?(?:kind:\w+;)?\}")


def page_xml(marked: MarkedPage, image: str) -> bytes:
    """The page's own PAGE file with its hands added, or else a new one for that image."""
    if marked.transcript and marked.transcript.path:
        root, elements = reopened(marked)
        if _WITH_CUSTOM.match(str(root.tag)):
            for item in marked_items(marked):
                assert item.element is not None
                _tag(elements[item.element], item, marked)
            return serialised(root)
    return serialised(_new_document(marked, image))


def _new_document(marked: MarkedPage, image: str) -> Element:
    transcript = marked.transcript
    assert transcript is not None
    root = new_root(_NAMESPACE, "PcGts", f"{_NAMESPACE}/pagecontent.xsd")
    metadata, now = add(root, "Metadata"), datetime.now(UTC).isoformat(timespec="seconds")
    add(metadata, "Creator", f"samehand {__version__}")
    add(metadata, "Created", now)
    add(metadata, "LastChange", now)
    (width, height), turn = transcript.size, transcript.turn
    orientation = (turn if turn <= 180 else turn - 360) if turn else None
    sheet = add(
        root,
        "Page",
        imageFilename=image,
        imageWidth=width,
        imageHeight=height,
        orientation=orientation,
    )
    names = Ids()
    ids = names.of_items(marked)
    if marked.regions:
        order = add(add(sheet, "ReadingOrder"), "OrderedGroup", id=names.new("order"))
        for index, region in enumerate(marked.regions):
            add(order, "RegionRefIndexed", index=index, regionRef=ids[region])

    def write(parent: Element, name: str, item: Item, region: Item) -> None:
        element = add(parent, name, id=ids[item])
        if item.labels:
            element.set("custom", f"structure {{type:{_escaped(' '.join(item.labels))};}}")
        _tag(element, item, marked)
        add(element, "Coords", points=points_text(outline_of(item, region, transcript)))
        if item.baseline is not None:
            add(element, "Baseline", points=points_text(in_image(item.baseline, transcript)))
        for line in item.lines:
            write(element, "TextLine", line, region)
        if item.text and not item.is_picture:
            add(add(element, "TextEquiv"), "Unicode", item.text)

    for region in marked.regions:
        write(sheet, "ImageRegion" if region.is_picture else "TextRegion", region, region)
    etree.indent(root)
    return root


def _tag(element: Element, item: Item, marked: MarkedPage) -> None:
    """Set `hand {name:…; kind:…;}`, in place of an earlier export's."""
    hand, kind = marked.attribution(item).hand, marked.new_kind(item)
    custom = element.get("custom", "")
    # A colon would end the property's name.
    fields = ["name:" + _escaped(hand).replace(":", r"\u003a") + ";"] if hand else []
    if kind:
        fields.append(f"kind:{kind};")
    tag = f"hand {{{' '.join(fields)}}}" if fields else ""
    if tag or _OUR_TAG.search(custom):
        element.set("custom", f"{_OUR_TAG.sub('', custom)} {tag}".strip())


def _escaped(value: str) -> str:
    r"""As Transkribus escapes the values of its tags: a space is `\u0020`."""
    return re.sub(r"[\s\\;{}]", lambda match: f"\\u{ord(match[0]):04x}", legal(value))
