"""A checksum inside each exported file, so that only an export that nobody edited is replaced."""

import hashlib
import re
from pathlib import Path

PLACEHOLDER = "samehand-" + "0" * 16
"""Stands where the checksum will go, while that is computed."""

_CHECKSUM = re.compile(rb"samehand-[0-9a-f]{16}")


def with_checksum(content: bytes) -> bytes:
    """The content with its checksum in place of the last `PLACEHOLDER`."""
    before, _, after = content.rpartition(PLACEHOLDER.encode())
    return before + b"samehand-" + hashlib.sha256(content).hexdigest()[:16].encode() + after


def is_unedited(path: Path) -> bool:
    """Whether a file is an export, just as it was written."""
    content = path.read_bytes()
    if not (found := list(_CHECKSUM.finditer(content))):
        return False
    start, end = found[-1].span()
    return with_checksum(content[:start] + PLACEHOLDER.encode() + content[end:]) == content
