"""Stand-ins, amounts and statuses, as files and feeds write them."""

from math import isnan

import pytest

from stream_lism.ingest.rules.amounts import amounts_of, has_decimal_commas
from stream_lism.ingest.rules.shoppers import shoppers_of
from stream_lism.ingest.rules.statuses import RowStatus, is_no_product, status_of


def test_stand_ins_are_no_shoppers():
    stand_ins = ["Guest", "WALK-IN", 0, "0000", -1, 0.0, "", None, "N/A", "(not set)", "Гость"]
    stand_ins += ["散客", "00000000-0000-0000-0000-000000000000", "noemail@shop.example", "999999"]
    assert shoppers_of(stand_ins).tolist() == [None] * len(stand_ins)


def test_the_spellings_of_a_shopper_are_one():
    given = [17850, "17850.0", 17850.0, "A@x.example", "a@x.example", "c-0", "C-0", "007"]
    expected = ["17850"] * 3 + ["a@x.example"] * 2 + ["c-0", "C-0", "007"]
    assert shoppers_of(given).tolist() == expected


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("3.5", 3.5),
        ("3,50 €", 3.5),
        ("1.234,50", 1234.5),
        ("1 234,50 zł", 1234.5),
        ("US$1,234.50", 1234.5),
        ("CHF 1'234.50", 1234.5),
        ("Rp 1.250.000", 1_250_000),
        ("Rs. 40", 40),
        ("-$2.00", -2),
        ("2.00-", -2),
        ("0,125", 0.125),
    ],
)
@pytest.mark.parametrize("decimal_comma", [False, True])
def test_an_amount_that_can_be_read_one_way(text, amount, decimal_comma):
    assert amounts_of([text], decimal_comma).tolist() == [amount]


def test_other_values_decide_what_a_mark_before_three_digits_is():
    assert has_decimal_commas(["1.234", "2,50"]) and not has_decimal_commas(["1,234", "2.50"])
    assert amounts_of(["1.234", "1,234"], True).tolist() == [1234, 1.234]
    assert amounts_of(["1.234", "1,234"], False).tolist() == [1.234, 1234]
    assert all(map(isnan, amounts_of(["free", "inf", [1], None])))


@pytest.mark.parametrize(
    ("status", "texts"),
    [
        (RowStatus.CANCELLED, ["Canceled", "cancelled_by_buyer", "VOID", "Отменён", "订单已取消"]),
        (RowStatus.NOT_BOUGHT, ["payment_failed", "view_item", "addToCart", "Refund", "Échouée"]),
        (RowStatus.STANDING, ["Shipped", "partially_refunded", "not cancelled", "wc-completed"]),
        (RowStatus.PURCHASE, ["purchase", "Order Completed", "購入"]),
        (RowStatus.UNKNOWN, ["B", "stage 4", "review"]),
    ],
)
def test_statuses(status, texts):
    assert {status_of(text) for text in texts} == {status}


def test_a_tip_is_no_product_but_tea_may_be_called_so():
    assert is_no_product("Tip") and is_no_product("Trinkgeld")
    assert not any(map(is_no_product, ["PG Tips", "Tip Top", 7, None]))
