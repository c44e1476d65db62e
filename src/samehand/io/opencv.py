"""Decoding with OpenCV, where Pillow is slow, holds the GIL, or loses the depth of colour."""

import mmap
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from samehand.io.tones import eight_bit
from samehand.settings import Override

_SILENT = 0
_quiet = Override(cv2.utils.logging.setLogLevel, _SILENT)


def decode(file: BinaryIO, header: bytes = b"") -> Image.Image | None:
    """The first image in the file, read as if it began with `header`, or None on failure.

    Only a TIFF has its orientation applied.
    """
    data = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
    data[: len(header)] = list(header)
    with _quiet:
        try:
            values = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
        except cv2.error:
            return None
    if values is None:
        return None
    if values.dtype != np.uint8:
        values = eight_bit(values)
    if values.ndim == 2:
        return Image.fromarray(values)
    if values.shape[2] == 4:
        return Image.fromarray(cv2.cvtColor(values, cv2.COLOR_BGRA2RGBA))
    # Pillow can share an array of four bytes a pixel, but would copy one of three.
    padded = cv2.cvtColor(values, cv2.COLOR_BGR2RGBA)
    return Image.frombuffer("RGBX", values.shape[1::-1], padded, "raw", "RGBX", 0, 1)
