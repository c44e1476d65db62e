import io

import numpy as np
import pytest
from PIL import Image

from samehand.errors import PageError
from samehand.io.jpeg import is_truncated

NOISE = np.random.default_rng(0).integers(0, 256, (64, 80, 3), np.uint8)


def jpeg(pixels=NOISE, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


def as_decoded(data):
    return np.asarray(Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("declared", [0, 65535, 100])
@pytest.mark.parametrize("ending", [b"\xff\xd9", b"\xff\xd9\0\0", b""])
def test_a_sheet_feeders_height_is_taken_from_the_end(tmp_path, read, grey, declared, ending):
    data = jpeg(grey)
    at = data.index(b"\xff\xc0") + 5
    thumbnail = jpeg(grey[:8, :8])  # Its own header comes first, and must be left alone.
    segment = b"\xff\xe5" + (len(thumbnail) + 2).to_bytes(2) + thumbnail
    late = data[:2] + segment + data[2:at] + declared.to_bytes(2) + data[at + 2 : -2]
    (tmp_path / "a.jpg").write_bytes(late + b"\xff\xdc\0\4" + len(grey).to_bytes(2) + ending)
    assert np.array_equal(read(tmp_path / "a.jpg").grey, as_decoded(data))


def test_a_jpeg_that_lacks_only_its_end_marker_is_read(tmp_path, read, speckle):
    (tmp_path / "a.jpg").write_bytes(jpeg(speckle)[:-2])
    assert np.array_equal(read(tmp_path / "a.jpg").grey, as_decoded(jpeg(speckle)))


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 1}, {"progressive": True}])
@pytest.mark.parametrize("pixels", [NOISE, NOISE[..., 0]])
def test_a_cut_anywhere_before_the_last_two_blocks_is_noticed(options, pixels):
    data = jpeg(pixels, **options)
    markers = [at + n for at, byte in enumerate(data) if byte == 0xFF for n in range(3)]
    cuts = [cut for cut in [*range(3, len(data), 17), *markers] if cut < len(data) - 110]
    assert [cut for cut in cuts if not is_truncated(data[:cut])] == []


def test_an_unfinished_copy_padded_with_zeros_is_refused(tmp_path, read):
    (tmp_path / "a.jpg").write_bytes(jpeg()[:2000] + bytes(9000))
    with pytest.raises(PageError, match="truncated"):
        read(tmp_path / "a.jpg")


def test_what_follows_the_picture_is_ignored(tmp_path, read, grey):
    (tmp_path / "a.jpg").write_bytes(jpeg(grey) + b"a video \xff\xdc\0\4\0\1 \xff\xda")
    assert np.array_equal(read(tmp_path / "a.jpg").grey, as_decoded(jpeg(grey)))
