import numpy as np
import pytest
from PIL import Image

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
