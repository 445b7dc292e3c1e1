import pytest

from tests.ingest.feeds.feeding import MARCH_FIRST, counted, decode, described, reasons
from tests.ingest.feeds.orders import debezium_event as event

DECIMAL = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}


def changes(*events, **settings):
    return decode(*events, **{"preset": "debezium"} | settings)


def with_columns(change, **columns):
    images = {name: change[name] and change[name] | columns for name in ("before", "after")}
    return change | images


@pytest.mark.parametrize("with_schema", [False, True])
def test_rows_are_inserted_updated_and_deleted_and_a_second_snapshot_changes_nothing(with_schema):
    events = [
        *(event("r", 1, product) for product in (101, 102, 103)),
        event("c", 2, 101, milliseconds=5),
        event("c", 2, 104, quantity=-1, milliseconds=5),
        event("u", 1, 103, quantity=0),
        event("c", 2, 102, milliseconds=7),
        event("d", 2, 102, milliseconds=7),
        *(event("r", 1, product, milliseconds=10**9) for product in (101, 102)),
        {"status": "END", "id": "571:53195832", "event_count": 2},
    ]
    if with_schema:
        events = [{"schema": {"type": "struct", "fields": []}, "payload": each} for each in events]
    decoded = changes(*events, None)
    baskets = counted(decoded)
    assert list(baskets) == [["101", "102"], ["101"]]
    assert baskets.times.tolist() == [MARCH_FIRST, MARCH_FIRST + 0.005]
    assert (decoded.ignored, decoded.tombstones, decoded.rejects) == (1, 1, [])


def test_deleting_one_of_two_rows_of_a_product_leaves_it_in_the_order():
    rows = [
        with_columns(event(op, 1, 101), id=line) for op, line in zip("ccd", (1, 2, 1), strict=True)
    ]
    assert list(counted(changes(*rows))) == [["101"]]


def test_a_row_with_no_id_is_known_by_its_product_and_may_come_back():
    moved = event("u", 2, 103) | {"before": event("d", 1, 102)["before"]}
    events = [event("c", 1, 101), event("c", 1, 102), moved, event("d", 1, 101), event("c", 1, 101)]
    assert list(counted(changes(*events, line_id=[]))) == [["101"], ["103"]]


def test_a_row_that_stops_meeting_a_condition_leaves_its_order():
    voided = with_columns(event("u", 1, 102), voided=True)
    only = {"op": ["c", "r"], "after.voided": False}
    assert list(counted(changes(event("c", 1, 101), event("c", 1, 102), voided, only=only))) == [
        ["101"]
    ]


@pytest.mark.parametrize(
    "before", [None, {"id": 9_101}, {"id": 9_101, "order_id": 0, "product_id": 0, "quantity": 0}]
)
def test_a_delete_that_has_only_the_rows_key_names_the_fix(before):
    decoded = changes(event("c", 1, 101), event("d", 1, 101) | {"before": before}, None)
    assert [reject.record.offset for reject in decoded.rejects] == [1]
    assert "REPLICA IDENTITY FULL" in reasons(decoded)[0]


def test_a_delete_whose_key_holds_the_order_is_placed():
    delete = event("d", 1, 101) | {"before": {"id": 9_101, "order_id": 1, "product_id": 0}}
    assert list(counted(changes(event("c", 1, 101), event("c", 1, 102), delete))) == [["102"]]


def test_the_zeros_that_fill_such_a_delete_are_not_the_orders_time_or_store():
    rows = [with_columns(event("c", 1, product), store_id=12) for product in (101, 102)]
    before = {"id": 9_101, "order_id": 1, "product_id": 0, "created_at": 0, "store_id": 0}
    baskets = counted(changes(*rows, event("d", 1, 101, milliseconds=5) | {"before": before}))
    assert (list(baskets), baskets.times.tolist()) == ([["102"]], [MARCH_FIRST])
    assert baskets.attributes["store"].tolist() == ["12"]


FLAT_MAPPING = {"one_line_per_message": True, "id": "order_id", "item": "product_id"}


@pytest.mark.parametrize(
    "feed", [{"preset": "debezium"}, FLAT_MAPPING | {"only": {"__deleted": False}}]
)
def test_flattened_events(feed):
    def row(product, deleted):
        return {"order_id": 7, "product_id": product, "__deleted": deleted}

    decoded = decode(row(11, "false"), row(12, "false"), row(12, "true"), None, **feed)
    assert (list(counted(decoded)), decoded.tombstones, decoded.rejects) == ([["11"]], 1, [])
    [reason] = reasons(decode({"order_id": 7, "product_id": 11}, None, **feed))
    assert "delete.tombstone.handling.mode" in reason


def test_decimals_and_dates():
    columns = {"quantity": {"scale": 1, "value": "GQ=="}, "price": "AJY=", "order_date": 20_513}
    change = with_columns(event("c", 1, 101), **columns, customer_id=204)
    schema = {"fields": [{"field": "after", "fields": [DECIMAL | {"field": "price"}]}]}
    baskets = counted(changes({"schema": schema, "payload": change}))
    assert (described(baskets), baskets.times[0]) == (
        [("204", None, {"101": 3.75})],
        20_513 * 86_400,
    )


def test_a_decimal_of_unknown_scale_has_a_sign_but_gives_no_amount():
    bought, returned = (event("c", 1, *row) for row in [(101, "A+g="), (102, "/Bg=")])
    baskets = counted(changes(with_columns(bought, price=2), returned))
    assert (list(baskets), baskets.amounts) == ([["101"]], None)
