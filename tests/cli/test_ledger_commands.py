"""Importing, forgetting and rebuilding, as a user calls them."""

import pytest

from tests.cli.test_service_commands import command, live  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("service", ["real"], indirect=True)]

LINES = """order_id,time,customer_id,store,product_id
1,2026-01-01 09:00:05,Ann@Example.com,north,tea
1,2026-01-01 09:00:05,Ann@Example.com,north,jam
2,2026-01-01 09:30:10,bob@example.com,north,tea
2,2026-01-01 09:30:10,bob@example.com,north,jam
3,2026-01-02 10:00:15,Ann@Example.com,south,tea
3,2026-01-02 10:00:15,Ann@Example.com,south,scones
"""


def test_import_says_what_it_left_out_and_forget_asks_first(command, live, tmp_path):  # noqa: F811
    (path := tmp_path / "history.csv").write_text(LINES)
    live.send({"id": "web-77", "ts": "2026-01-01T09:30:10Z", "items": ["jam", "tea"]})
    command("consume", "--until-caught-up")
    said = command("import", path)[1]
    assert "Imported 2 baskets" in said
    assert "Left out 1 basket counted from the feed already" in said
    assert "Left out 3 baskets imported before" in command("import", path)[1]

    assert "Add --yes" in command("forget", "ann@example.com", status=1)[1]
    assert "stand-in" in command("forget", "Guest", "--yes", status=1)[1]
    assert live.status().baskets == 3
    said = command("forget", "ANN@example.com", "--yes")[1]
    assert "Erased 2 baskets" in said
    assert "example" not in said
    assert "Left out 2 baskets of forgotten shoppers" in command("import", path)[1]

    live.expire(1)
    assert "1 basket that the topic no longer holds will stay" in command("rebuild", status=1)[1]
    command("rebuild", "--yes")
    assert live.status().baskets == 1
    command("rebuild", "--yes", "--drop-history", "--drop-imports")
    assert live.status().baskets == 0


def test_a_later_export_cancels_an_imported_order(command, live, tmp_path):  # noqa: F811
    first = '{"id": "a", "version": 1, "items": ["tea", "jam"], "shopper": "ann"}'
    later = '{"id": "a", "version": 2, "cancelled": true}\n{"items": ["tea", "scones"]}'
    for export in first, later, first:
        (path := tmp_path / "orders.jsonl").write_text(export)
        command("import", path)
    assert list(live.ledger().baskets) == [["scones", "tea"]]
