"""A checksum inside each exported file, so that only an export that nobody edited is replaced."""

import hashlib
import re
from pathlib import Path

UNSEALED = "samehand-" + "0" * 16
"""What a writer puts last where the checksum goes."""

_SEAL = re.compile(rb"samehand-[0-9a-f]{16}")


def sealed(content: bytes) -> bytes:
    """The content with its checksum in place of the last `UNSEALED`."""
    before, _, after = content.rpartition(UNSEALED.encode())
    return before + b"samehand-" + hashlib.sha256(content).hexdigest()[:16].encode() + after


def is_sealed(path: Path) -> bool:
    """Whether a file is an export, just as it was written."""
    content = path.read_bytes()
    if not (seals := list(_SEAL.finditer(content))):
        return False
    start, end = seals[-1].span()
    return sealed(content[:start] + UNSEALED.encode() + content[end:]) == content
