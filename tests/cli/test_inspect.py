import json

import pytest
from typer.testing import CliRunner

from stream_lism.cli.app import make_app
from tests.ingest.feeds import orders


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_inspect_reads_by_a_sources_mapping_and_shows_no_raw_shopper(tmp_path, flags):
    config, file = tmp_path / "settings.toml", tmp_path / "orders.jsonl"
    config.write_text('[sources.web]\ntopic = "web"\npreset = "shopify"\nitem = "title"\n')
    sent = (orders.shopify_order(number, [orders.shopify_line(811, "Tea")]) for number in (1, 2))
    file.write_text("\n".join(map(json.dumps, sent)))
    arguments = ["inspect", str(file), "--config", str(config), "--source", "web", *flags]
    shown = CliRunner().invoke(make_app("inspect"), arguments, catch_exceptions=False).output
    assert (shown.count("shopper 1"), "Tea" in shown) == (2, True)
    assert not any(hidden in shown for hidden in ("7001122334", "example.com", "811"))
