import pytest

from lightloom.errors import InputError
from lightloom.formats.cabling import read_cabling

HEADER = "switch,port,host,peer,peer_port\n"


def test_a_leaf_can_spare_a_quarter_of_its_uplinks_and_no_switch_is_held(cli, tmp_path):
    rows = [f"spine{n},e0,,leaf,up{n}\nleaf,up{n},,spine{n},e0\n" for n in range(4)]
    (tmp_path / "links.csv").write_text(HEADER + "leaf,down0,gpu0,,ib0\n" + "".join(rows))
    flaps = {"leaf,up0": 9, "spine0,e0": 9, "spine1,e0": 5, "leaf,up2": 0, "leaf,down0": 3}
    readings = [f"{hour},{end},{hour * n}\n" for hour in range(3) for end, n in flaps.items()]
    (tmp_path / "flaps.csv").write_text("hours,host,port,link_downs\n" + "".join(readings))
    words = ("watch", "replay", tmp_path / "flaps.csv", "--links", tmp_path / "links.csv")
    found = cli(*words, "--json").json
    assert [hold["host"] for hold in found["holds"]] == ["gpu0"]
    assert [(x["switch"], x["port"], x["left"], x["can_spare"]) for x in found["uplinks"]] == [
        ("leaf", "up0", 3, True),
        ("leaf", "up1", 2, False),
    ]
    assert "1 of the table's 5 links have no readings" in found["warnings"][0]
    assert "2 of 4" in cli(*words).out


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("leaf,a,gpu0,spine,b", "needs one far end"),
        ("leaf,,gpu0,,b", "is empty"),
        ("leaf,a,gpu0,,b\nleaf,a,gpu1,,b", "already has a link"),
        ("leaf,a,spine,,b\nspine,c,,core,d", "is also a switch"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused(tmp_path, rows, problem):
    (tmp_path / "links.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=problem):
        read_cabling(tmp_path / "links.csv")
