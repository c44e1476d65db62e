from itertools import product

import numpy as np
import pytest
from PIL import Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from samehand.errors import PageError


def save(path, ink, **tags):
    Image.fromarray(ink).save(path, compression="group4", **tags)
    with Image.open(path) as saved:
        return saved.tag_v2[273][0], sum(saved.tag_v2[279])


@pytest.mark.parametrize("tags", [{}, {"tiffinfo": {266: 2}}, {"tiffinfo": {278: 10**6}}])
def test_every_length_of_run_is_accepted(tmp_path, read, tags):
    ink = np.zeros((5400, 2700), bool)
    ink[::2] = np.tri(2700, dtype=bool)
    ink[2::4] ^= True
    save(tmp_path / "a.tif", ink, **tags)
    assert np.array_equal(read(tmp_path / "a.tif").grey > 0, ink)


@pytest.mark.parametrize("width", [1, 2, 9, 300])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_any_sound_picture_is_accepted(tmp_path, read, width, share):
    ink = np.random.default_rng(width).random((300, width)) < share
    save(tmp_path / "a.tif", ink)
    assert np.array_equal(read(tmp_path / "a.tif").grey > 0, ink)


@pytest.mark.parametrize("fill", ["zeros", "noise"])
def test_damage_is_refused_and_nothing_is_printed(tmp_path, read, capfd, speckle, fill):
    start, length = save(tmp_path / "a.tif", speckle > 0)
    sound, rng = (tmp_path / "a.tif").read_bytes(), np.random.default_rng(0)
    for at in rng.integers(start, start + length * 0.9, 30):
        damage = bytes(16) if fill == "zeros" else rng.bytes(16)
        (tmp_path / "a.tif").write_bytes(sound[:at] + damage + sound[at + 16 :])
        with pytest.raises(PageError, match=r"damaged from row \d+ of 131"):
            read(tmp_path / "a.tif")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate"])
def test_other_damage_is_named_by_us_alone(tmp_path, read, capfd, speckle, compression):
    Image.fromarray(speckle).save(tmp_path / "a.tif", compression=compression)
    sound = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(sound[:8] + b"\xff" * 99 + sound[107:])
    with pytest.raises(PageError, match="damaged"):
        read(tmp_path / "a.tif")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("photometric", [0, 1])
def test_the_picture_is_the_one_that_libtiff_gives(
    tmp_path, read, speckle, orientation, photometric
):
    path = tmp_path / "a.tif"
    save(path, speckle > 0, tiffinfo={274: orientation, 262: photometric, 278: 50})
    with path.open("rb") as file, Image.open(file) as slow:
        assert np.array_equal(read(path).grey, np.asarray(slow.convert("L")))


@pytest.mark.parametrize("colours", [None, [(250, 240, 200), (0, 0, 90)]])
def test_tiles_and_palettes(tmp_path, read, speckle, colours):
    ink, (rows, columns) = speckle > 0, speckle.shape
    padded, tiles = np.pad(ink, 48)[48:, 48:], []
    for top, left in product(range(0, rows, 32), range(0, columns, 48)):
        start, length = save(tmp_path / "t.tif", padded[top : top + 32, left : left + 48])
        tiles.append((tmp_path / "t.tif").read_bytes()[start : start + length])
    tags = ImageFileDirectory_v2()
    tags.update({256: columns, 257: rows, 258: 1, 259: 4, 262: 1, 322: 48, 323: 32})
    if colours:
        tags.update({262: 3, 320: (257 * np.transpose(colours)).ravel().tolist()})
    sizes = list(map(len, tiles))
    tags.update({324: np.cumsum([4096, *sizes[:-1]]).tolist(), 325: sizes})
    header = b"II*\0\x08\0\0\0" + tags.tobytes(8)
    (tmp_path / "a.tif").write_bytes(header.ljust(4096, b"\0") + b"".join(tiles))
    with Image.open(tmp_path / "a.tif") as slow:
        assert np.array_equal(read(tmp_path / "a.tif").grey, np.asarray(slow.convert("L")))
        assert np.array_equal(np.asarray(slow) > 0, ink)
