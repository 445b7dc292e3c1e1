import re
import shlex
from pathlib import Path

import pytest

from stream_lism.ingest.samples.complete_journey import grocery_files
from tests.docs.test_examples import blocks

pytestmark = pytest.mark.slow


@pytest.fixture
def grocer(tmp_path, monkeypatch):
    """The walk-through's folder. Its files are cut to some of one autumn's lines, to be quick."""
    import polars as pl

    if (files := grocery_files()) is None:
        pytest.skip("needs the demo extra")
    monkeypatch.chdir(tmp_path)
    autumn = pl.col("transaction_timestamp").dt.month().is_in([10, 11])
    lines = pl.read_parquet(files.transactions).filter(autumn, pl.col("household_id") % 2 == 0)
    lines = lines.filter(pl.len().over("product_id") >= 8)
    lines.write_parquet("transactions.parquet")
    products = pl.read_parquet(files.products).join(lines, on="product_id", how="semi")
    products.write_parquet("products.parquet")
    Path("grocer.toml").write_text(blocks("analyst", "toml")[0])


def test_the_walk_through_runs_and_finds_thanksgiving(grocer, run, capsys):
    printed = {}
    for block in blocks("analyst", "sh"):
        for _, *arguments in map(shlex.split, block.splitlines()):
            printed[arguments[0]] = run(*arguments).out
    assert all(Path(name).stat().st_size for name in ("missions.html", "missions.xlsx"))
    assert Path("tags.parquet").stat().st_size
    assert printed["weekly"]
    exec(blocks("analyst", "python")[0], {})
    for text in printed["trend"].splitlines()[2], capsys.readouterr().out:
        assert re.search("stuffing|cranberry|turkey", text, re.IGNORECASE)
