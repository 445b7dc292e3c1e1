"""Several files, and conditions on any column, on the command line and in Python."""

import pytest

from stream_lism import LocalClient

HEADER = "order,store,item,stage,shelf\n"
FIRST = HEADER + "1,7,tea,K,top\n1,7,jam,K,top\n1,7,egg,K,low\n2,8,tea,Z,top\n"
SECOND = HEADER + "2,8,jam,Z,top\n3,8,tea,K,top\n3,8,jam,K,low\n"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "1.csv").write_text(FIRST)
    (tmp_path / "2.csv").write_text(SECOND)
    return [tmp_path / "1.csv", tmp_path / "2.csv"]


@pytest.mark.parametrize(
    ("where", "together"),
    [
        ([], 3),
        (["stage=K"], 2),
        (["shelf=top"], 2),
        (["shelf=top", "stage=k"], 1),
        (["store=8"], 2),
    ],
)
def test_a_condition_on_any_column_of_several_files(run, files, where, together):
    flags = [f"--where={condition}" for condition in where]
    given = [f"--file={file}" for file in files]
    (row,) = run("count", "tea", "jam", *given, *flags, "--json").rows
    assert row["count"] == together
    assert LocalClient(files, where=where).count("tea", "jam") == together


def test_mine_takes_files_or_their_folder_and_writes_over_neither(run, files):
    for given in files, [files[0].parent]:
        assert "Read 2 parts" in run("mine", *given).err
        assert "reads that file" in run("mine", *given, "--output", files[1], code=1).err


def test_inspect_shows_the_rows_of_a_condition_on_an_attribute_or_a_column(run, files):
    shown = run("inspect", *files, "--where=store=8", "--where=stage=Z", "--json").rows
    assert [(row["id"], row["items"]) for row in shown] == [("8/2", ["jam", "tea"])]
