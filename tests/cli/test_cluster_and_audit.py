import csv
import json

import numpy as np
from PIL import Image

from samehand.pages.sources import find_pages
from samehand.synthetic.pages import draw_page


def test_cluster_prints_json_and_writes_a_table(cli, tmp_path):
    Image.fromarray(draw_page(1, 1)).save(tmp_path / "1.png")
    Image.fromarray(np.vstack([draw_page(1, 2), draw_page(3, 1)])).save(tmp_path / "2.png")
    result = cli("cluster", tmp_path, "--in-order", "--json", "--csv", tmp_path / "hands.csv")
    assert result.exit_code == 0
    rows = json.loads(result.stdout)
    assert [(row["hand"], len(row["region"] or ())) for row in rows] == [(1, 0), (1, 4), (2, 4)]
    assert "2 hands, with 1 change" in result.stderr
    with (tmp_path / "hands.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert table[2]["region"] == "xywh=" + ",".join(map(str, rows[2]["region"]))
    read_back = find_pages([tmp_path / "hands.csv"]).pages
    assert [(p.writer, p.region and list(p.region)) for p in read_back] == [
        (str(row["hand"]), row["region"]) for row in rows
    ]


def test_right_to_left_alone_is_wrong_usage(cli, samples):
    assert cli("cluster", samples, "--right-to-left").exit_code == 2


def test_audit_names_the_likelier_writer(cli, samples, tmp_path):
    pages = sorted(samples.glob("hand0[13]*.png"))
    rows = [f"{page},{writer}\n" for page, writer in zip(pages, "AABBBB", strict=True)]
    (tmp_path / "labels.csv").write_text("file,writer\n" + "".join(rows))
    [finding] = json.loads(cli("audit", tmp_path / "labels.csv", "--json").stdout)
    assert finding["page"].endswith("hand01_page3.png")
    assert (finding["finding"], finding["suggested"]) == ("wrong_label", "A")


def test_audit_says_when_it_finds_nothing(cli, samples):
    result = cli("audit", samples / "hand01_page1.png")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "0 findings among 1 page" in result.stderr
