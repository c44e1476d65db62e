"""Reading IIIF's JSON-LD, whose keys and values are spelt differently in each version."""

import json
from typing import Any, BinaryIO, TypeAlias

from samehand.errors import PageError
from samehand.io.download import RefusedError

Resource: TypeAlias = dict[str, Any]

MAX_MANIFEST_BYTES = 64 * 2**20
"""A canvas takes one or two kilobytes."""
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)
"""What is raised where a document does not have the structure that it should."""
NOT_A_MANIFEST = "not an image, a PDF or a IIIF manifest; look for the viewer's IIIF link"


def read_json(file: BinaryIO) -> Resource:
    """A manifest or an `info.json`."""
    content = file.read(MAX_MANIFEST_BYTES + 1)
    if len(content) > MAX_MANIFEST_BYTES:
        raise PageError(f"the manifest is over the limit of {MAX_MANIFEST_BYTES >> 20} MB")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RefusedError(NOT_A_MANIFEST) from error
    if not isinstance(document, dict):
        raise RefusedError(NOT_A_MANIFEST)
    return document


def as_list(value: Any) -> list[Any]:
    """JSON-LD lets one value stand for a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def first(value: Any) -> Any:
    """The first of one value or several, or None."""
    return next(iter(as_list(value)), None)


def as_resource(value: Any) -> Resource:
    """JSON-LD lets an address stand for the resource at that address."""
    return {"id": value} if isinstance(value, str) else dict(value or {})


def id_of(resource: Resource) -> str:
    """Its address, or an empty string."""
    return str(resource.get("id") or resource.get("@id") or "")


def type_of(resource: Resource) -> str:
    """Its type without a prefix such as `sc:`, or an empty string."""
    return str(resource.get("type") or resource.get("@type") or "").rpartition(":")[2]


def text_of(value: Any) -> str:
    """The first text of a string, a list, a version 2 `@value` or a version 3 language map."""
    value = first(value)
    if isinstance(value, dict):
        return text_of(value.get("@value") or value.get("none") or next(iter(value.values()), None))
    text = "" if value is None else str(value)
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
