import numpy as np
import pytest

from engine import recordio
from engine._pixels import codec, geometry
from engine.tools.im2rec import main

IMAGE = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(10):
        folder = tmp_path / "photos" / ("cat" if number < 6 else "dog")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.PNG").write_bytes(codec.encode(IMAGE + number, ".png", 1))
    (folder / "notes.txt").touch()
    (folder / "loop").symlink_to("..")


def test_a_folder_becomes_lists_and_then_records(tmp_path):
    assert main(["set", "photos", "--list", "--recursive", "--train-ratio", "0.6", "--test-ratio", "0.1"]) == 0
    assert main(["set", "photos", "--resize", "6", "--center-crop", "--encoding", ".png", "--num-thread", "3"]) == 0
    keys = []
    for split, count in {"train": 6, "val": 3, "test": 1}.items():
        reader = recordio.MXIndexedRecordIO(f"set_{split}.idx", f"set_{split}.rec", "r")
        listed = [int(line.split()[0]) for line in (tmp_path / f"set_{split}.lst").read_text().splitlines()]
        assert reader.keys == listed and len(listed) == count
        keys += listed
        for key in listed:
            header, image = recordio.unpack_img(reader.read_idx(key))
            assert header == (0, key >= 6, key, 0)
            np.testing.assert_array_equal(image, geometry.resize((IMAGE + key)[:, 4:16], (6, 6)))
    assert sorted(keys) == list(range(10))


def test_unreadable_images_are_reported_and_a_bad_list_keeps_the_old_records(tmp_path, capsys):
    listing = tmp_path / "set.lst"
    listing.write_text("5\t1\t2\tcat/0.PNG\n6\t0\tabsent.jpg\n")
    assert "1 images could not be read" in main(["set", "photos", "--pass-through", "--pack-label"])
    assert "absent.jpg" in capsys.readouterr().err
    listing.write_text("5\t1\tcat/0.PNG\n5\t1\tcat/1.PNG\n")
    assert "set.lst, line 2" in main(["set", "photos"])
    ((header, data),) = map(recordio.unpack, recordio.MXRecordIO("set.rec", "r"))
    assert header.label.tolist() == [1, 2] and data == (tmp_path / "photos/cat/0.PNG").read_bytes()


def test_nothing_to_do_is_an_error():
    assert "--recursive" in main(["set", "photos", "--list"])
    assert "--list" in main(["set", "photos"])
