import re
from pathlib import Path

import pytest

from stream_lism.analysis.levels import at_level
from stream_lism.baskets.order_lines import MAX_ORDER_LINES
from stream_lism.ingest.catalogue.catalogue import load_catalogue
from stream_lism.ingest.feeds import faults
from stream_lism.ingest.feeds.decoder import FeedDecoder
from stream_lism.model import items as basket_limits
from stream_lism.settings.loading import load_settings

PAGE = (Path(__file__).parents[3] / "docs" / "feeds.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("catalogue.csv").write_text(blocks("csv")[0])

    def load(toml):
        Path("settings.toml").write_text(toml)
        settings = load_settings(Path("settings.toml"))
        return FeedDecoder(settings.feed, "baskets"), load_catalogue(settings.catalogue)

    return load


def test_every_example_of_settings_loads(load):
    assert len([load(toml) for toml in blocks("toml")]) == 6


def test_the_example_messages_give_the_stated_baskets(load):
    plain, mapped = (message.encode() for message in blocks("json"))
    baskets = load(blocks("toml")[1])[0].decode_payloads([mapped]).baskets
    assert (baskets.ids[0], list(baskets)) == ("12/4471", [["j1", "t1"]])
    decoder, catalogue = load(blocks("toml")[-1])
    baskets = catalogue.apply(decoder.decode_payloads([plain]).baskets)
    assert list(at_level(baskets, ["category"])) == [["Hot drinks", "Spreads"]]


def test_a_preset_and_its_overrides_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("LISM_FEED__PRESET", "shopify")
    monkeypatch.setenv("LISM_FEED__ITEM", "sku")
    monkeypatch.setenv("LISM_FEED__ONLY", '{"test": false}')
    feed = load_settings().feed
    assert (feed.lines, feed.item, feed.only) == ("line_items[]", ("sku",), {"test": False})


def test_the_stated_limits_are_the_real_ones():
    for stated in [
        f"| {faults.MAX_MESSAGE_BYTES >> 20} MiB |",
        f"| {faults.SAFE_NESTING} levels |",
        f"past {MAX_ORDER_LINES:,} lines",
        f"| {basket_limits.MAX_ITEM_LENGTH} characters |",
        f"| {basket_limits.MAX_BASKET_ITEMS:,} distinct items |",
    ]:
        assert stated in PAGE
