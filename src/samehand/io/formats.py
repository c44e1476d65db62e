"""Telling what a file is from its first bytes, whatever it is called."""

import hashlib
import os
import re
from functools import lru_cache
from typing import BinaryIO

from samehand.errors import PageError

MAX_PIXELS = 400_000_000
"""Pixels in one page: an A1 sheet at 600 dpi has 280 million."""
MAX_FRAMES = 100_000
"""Pages in one file or manifest."""

IMAGE_SUFFIXES = frozenset(
    {"tif", "tiff", "ptif", "png", "jpg", "jpeg", "jpe", "jfif", "mpo", "jp2", "j2k", "jpf", "jpx"}
    | {"webp", "heic", "heif", "avif", "bmp", "gif", "pbm", "pgm", "ppm", "pnm", "pdf"}
)
FOREIGN_SUFFIXES = frozenset(
    {"arw", "cr2", "cr3", "dng", "nef", "orf", "raf", "rw2", "djvu", "jxl", "psd"}
)
"""Images that we cannot read. Most camera raw files begin like a TIFF, but give only a preview."""
TABLE_SUFFIXES = frozenset({"csv", "tsv", "txt", "xlsx", "xlsm", "xls", "ods"})

TRUNCATED = "the file is truncated; copy or scan it again"

_SIGNATURES = re.compile(
    rb"(?P<TIFF>II[*+]\0|MM\0[*+])"
    rb"|(?P<JPEG>\xff\xd8\xff)"
    rb"|(?P<PNG>\x89PNG)"
    rb"|(?P<WEBP>RIFF....WEBP)"
    rb"|(?P<JPEG2000>\0\0\0\x0cjP  |\xff\x4f\xff\x51)"
    rb"|(?P<AVIF>....ftyp(?:....){0,8}avi[fs])"
    rb"|(?P<HEIF>....ftyp(?:he[iv][cxms]|m[is]f1))"
    rb"|(?P<GIF>GIF8[79]a)"
    rb"|(?P<BMP>BM.{13}\0\0\0)"
    rb"|(?P<PPM>P[1-6]\s+(?:#|\d+\s+\d))"
    rb"|(?P<PDF>.*?%PDF-\d)",
    re.DOTALL,
)
_HEAD_BYTES = 1024  # A PDF's signature may follow other bytes, within this many.


def suffix_of(name: str) -> str:
    """The extension in lower case, without its dot."""
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""


def sniff(file: BinaryIO) -> str | None:
    """The format of an image or PDF, by Pillow's name for it, or None for anything else."""
    match = _SIGNATURES.match(file.read(_HEAD_BYTES))
    file.seek(0)
    return match.lastgroup if match else None


def format_of(file: BinaryIO) -> str:
    """Like `sniff`, for a file that has to be a page."""
    if kind := sniff(file):
        return kind
    head = file.read(4)
    if not head:
        raise PageError("the file is empty")
    if head == b"PK\3\4":
        raise PageError("a ZIP archive or an office document; unpack it, or export it as PDF")
    raise PageError("not an image or PDF in a known format; save it as TIFF, PNG or JPEG")


def stamp_of(file: BinaryIO) -> tuple[int, ...]:
    """A cache key that changes when the file does."""
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def hash_of(file: BinaryIO) -> str:
    """The SHA-256 of a file on disk, in hex. It is remembered until the file changes."""
    return _hash(file.name, stamp_of(file))


@lru_cache(maxsize=4096)
def _hash(path: str, stamp: tuple[int, ...]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_size(width: int, height: int) -> None:
    """Refuse a page that is empty or past the limit."""
    if width < 1 or height < 1:
        raise PageError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise PageError(
            f"{width:,} × {height:,} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels"
            " a page; reduce it or cut it into parts"
        )


def check_frame(frame: int, count: int) -> None:
    """Refuse a page number past the end of a file or manifest."""
    if not 1 <= frame <= count:
        raise PageError(f"there is no page {frame}: the last is page {count}")


def cause_of(error: OSError) -> str:
    """Why a file or folder could not be opened, in lower case, to follow its name."""
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    return (error.strerror or str(error)).lower()
