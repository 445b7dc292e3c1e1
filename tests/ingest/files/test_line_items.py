"""Quantities, times, reused receipt numbers and bad rows."""

import numpy as np
import pytest

from stream_lism.model.errors import InputError

LAST_OF_JANUARY = 1_706_659_200


@pytest.mark.parametrize("quantity", ["-1", "0", "0.0", '"0,00"', "(2)", "2-", "\N{MINUS SIGN}1"])
def test_returns_and_zeros_are_not_purchases(read, quantity):
    reading = read(f"order,item,qty\n1,tea,1\n1,jam,{quantity}\n")
    assert list(reading.baskets) == [["tea"]]
    assert "Left out 1 row with a quantity of zero or less." in reading.notes


@pytest.mark.parametrize("quantity", ["0.25", '"1,5"', '"1,200.00"', "2 kg", "1E+00", ""])
def test_any_positive_quantity_is_a_purchase(read, quantity):
    assert list(read(f"order,item,qty\n1,tea,1\n1,jam,{quantity}\n").baskets) == [["jam", "tea"]]


@pytest.mark.parametrize(
    ("date", "hours"),
    [
        ("2024-01-31", 0),
        ("2024-01-31T09:30:00+01:00", 8.5),
        ("2024-01-31 09:30:00 -0500", 14.5),
        ("2024/01/31 9:30", 9.5),
        ("31/01/2024 21:30", 21.5),
        ("1/31/24 9:30 PM", 21.5),
        ("1/31/2024 12:30 AM", 0.5),
        ("31.01.2024", 0),
        ("31-Jan-2024", 0),
        ('"January 31, 2024"', 0),
        ("20240131", 0),
        ("20240131093000", 9.5),
        ("45322.5", 12),
        (str(LAST_OF_JANUARY), 0),
        (str(LAST_OF_JANUARY * 1000), 0),
    ],
)
def test_date_spellings(read, date, hours):
    baskets = read(f"order,date,item\n1,{date},tea\n1,{date},jam\n").baskets
    assert baskets.times.tolist() == [LAST_OF_JANUARY + hours * 3600]


def test_a_date_and_a_time_of_day_add_up(read):
    baskets = read("Date,Time,Order,Item\n31/01/2024,09:00,1,a\n31/01/2024,09:01,1,b\n").baskets
    assert baskets.times.tolist() == [LAST_OF_JANUARY + 9 * 3600]


def test_an_ambiguous_date_is_left_unread_and_stops_nothing(read):
    text = "order,date,item\n1,01/02/2024,a\n1,01/02/2024,b\n1,02/02/2024,a\n1,02/02/2024,b\n"
    reading = read(text)
    assert list(reading.baskets) == [["a", "b"], ["a", "b"]]
    assert np.isnan(reading.baskets.times).all()
    assert "'01/02/2024'" in reading.why_no_times and "--day-order" in reading.why_no_times
    assert read(text, day_order="day-first").baskets.times[0] == LAST_OF_JANUARY + 86_400
    assert read(text, day_order="month-first").baskets.times[0] == LAST_OF_JANUARY - 29 * 86_400


def test_one_late_date_settles_the_order_and_two_that_disagree_do_not(read):
    text = "order,date,item\n" + "1,01/02/2024,a\n1,01/02/2024,b\n" * 600 + "2,13/02/2024,a\n"
    assert read(text).baskets.times[0] == LAST_OF_JANUARY + 86_400
    assert read(text + "3,02/14/2024,a\n").why_no_times


@pytest.mark.parametrize(
    ("first", "minute_later", "other_day"),
    [
        ("2024-01-31 23:59", "2024-02-01 00:00", "2024-02-01 08:00"),
        ("01/02/2024 23:59", "02/02/2024 00:00", "03/02/2024 08:00"),
        ("01/02/2024 23:59", "01/03/2024 00:00", "01/04/2024 08:00"),
        ("3 mai 2024 09:58", "3 mai 2024 09:59", "4 mai 2024 09:58"),
        ("2024-01-31", "", "2024-02-01"),
    ],
)
def test_a_reused_number_is_a_new_basket_but_a_later_line_is_not(
    read, first, minute_later, other_day
):
    text = f"receipt,date,item\n7,{first},a\n7,{minute_later},b\n7,{other_day},c\n"
    assert list(read(text).baskets) == [["a", "b"], ["c"]]


def test_a_bare_time_of_day_splits_nothing(read):
    for first, second in ("1631", "1632"), ("16:31", "16:32"):
        assert len(read(f"receipt,time,item\n7,{first},a\n7,{second},b\n").baskets) == 1


def test_a_number_reused_across_tills(read):
    text = "store,till,receipt,item\n1,1,7,a\n1,2,7,b\n1,1,7,c\n2,1,7,d\n"
    baskets = read(text).baskets
    assert list(baskets) == [["a", "c"], ["b"], ["d"]]
    assert baskets.ids.tolist() == ["1/1/7", "1/2/7", "2/1/7"]
    assert "'store' and 'till'" in read(text, id_column="receipt").notes[-1]


def test_with_no_receipt_a_customers_visit_is_the_basket(read):
    text = "Member,Date,Item\n8,21-07-2015,a\n8,22-07-2015,c\n8,21-07-2015,b\n"
    assert list(read(text).baskets) == [["a", "b"], ["c"]]


def test_a_visits_id_is_its_own_and_no_guess_at_the_shopper_can_be_tested_on_it(read):
    def ids(*members):
        rows = (f"{member},21-07-2015,{item}\n" for member in members for item in "ab")
        return read("Member,Date,Item\n" + "".join(rows)).baskets.ids.tolist()

    assert ids(8, 9) == ids(31, 47)
    assert len(set(ids(8, 9))) == 2


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("1,jam, red,1", "4 cells, not 3"),
        ("1,jam", "2 cells, not 3"),
        ('1,"jam,1', "quotes"),
        ("1,jam,many", "'many' is not a quantity"),
        (",jam,1", "no basket id"),
        ("N/A,jam,1", "no basket id"),
        ("5.36E+11,jam,1", "rounded"),
        ("1,#REF!,1", "spreadsheet's error"),
        (f"1,{'j' * 501},1", "the limit is 500"),
        ("order,item,qty", "repeats the header"),
        ("Total,,3", "totals"),
    ],
)
def test_a_bad_row_is_reported_by_line_and_costs_no_other(read, row, reason):
    reading = read(f'order,item,qty\n1,"two\nlines",1\n\n{row}\n1,12" pizza,1\n2,tea,1\n')
    assert list(reading.baskets) == [['12" pizza', "two\nlines"], ["tea"]]
    ((place, why),) = reading.rejected
    assert place == "line 5" and reason in why
    assert why in reading.notes[-1]


def test_a_file_of_only_bad_rows_is_an_error_with_the_first_reason(read):
    with pytest.raises(InputError, match=r"no baskets.*line 2: 'x' is not a quantity"):
        read("order,item,qty\n1,a,x\n1,b,x\n")
