import csv
import json

import pytest
from playwright.sync_api import expect

from stream_lism.settings.web import WebSettings
from stream_lism.web.report import write_report
from stream_lism.web.server import running
from tests.web.shop import MARKUP, PICNIC, SCRIPT, SLASHED, TACOS, TOKEN, baskets_of


@pytest.fixture(scope="module")
def report_address(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "out.html"
    write_report(shop.client, path, source=MARKUP)
    return path.as_uri()


@pytest.fixture(params=["live", "report"])
def either(request, page, shop, report_address):
    page.goto(shop.address if request.param == "live" else report_address)
    expect(page.locator(".row")).to_have_count(50)
    return page


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    expect(page.locator(".row")).to_have_count(1)


def pick(page, label, text):
    page.get_by_role("combobox", name=label).fill(text)
    page.get_by_role("option", name=text).first.click()


def test_search_then_open_an_itemset_and_an_item(either):
    search(either, "JALAPEÑO salsa")
    either.locator(".row").click()
    expect(either.locator(".node")).to_have_count(len(TACOS))
    assert set(either.locator(".node").all_inner_texts()) == set(TACOS)
    expect(either.locator(".plot line")).to_have_count(len(TACOS) * (len(TACOS) - 1) // 2)
    either.locator(".node", has_text=SLASHED).click()
    expect(either.locator(".detail h2")).to_have_text(SLASHED)
    expect(either.locator(".node")).to_have_count(len(TACOS) - 1)
    either.reload()
    expect(either.locator(".detail h2")).to_have_text(SLASHED)
    expect(either.get_by_role("searchbox")).to_have_value("JALAPEÑO salsa")


def test_markup_in_a_name_stays_text(either):
    search(either, "onerror")
    expect(either.locator(".row")).to_contain_text(MARKUP)
    expect(either.locator(".row")).to_contain_text(SCRIPT)
    either.locator(".node", has_text=MARKUP).click()
    expect(either.locator(".detail h2")).to_have_text(MARKUP)
    expect(either.locator("img[src=x], body script")).to_have_count(0)


def test_sort_page_and_export(either, shop):
    by_support = sorted(shop.client.itemsets(), key=lambda itemset: -itemset.support)
    either.get_by_label("Order").select_option("support")
    either.get_by_role("link", name="Next").click()
    expect(either.locator(".row").first).to_have_attribute("data-key", by_support[50].id)
    search(either, "salsa")
    with either.expect_download() as download:
        either.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [set(json.loads(row["items"])) for row in csv.DictReader(file)] == [set(TACOS)]
    either.get_by_role("searchbox").fill("zebra")
    expect(either.get_by_text("No itemset matches")).to_be_visible()


def test_a_cart_is_completed(page, shop):
    page.goto(shop.address + "#view=cart")
    expect(page.get_by_text("The cart is empty", exact=True)).to_be_visible()
    *held, last = TACOS
    for item in held:
        pick(page, "Add an item", item)
    expect(page.locator(".held .grow")).to_have_text(held)
    expect(page.locator(".suggestions b").first).to_have_text(last)
    page.get_by_role("button", name=f"Add {last}").click()
    page.get_by_role("button", name=f"Remove {held[0]}").click()
    page.reload()
    expect(page.locator(".held .grow")).to_have_text(list(TACOS[1:]))
    expect(page.locator(".suggestions b").first).to_have_text(held[0])


def test_a_pair_is_explained(page, shop):
    page.goto(shop.address + "#view=pair")
    pick(page, "First item", SLASHED)
    pick(page, "Second item", MARKUP)
    expect(page.locator(".verdict")).to_contain_text("Not linked")
    expect(page.locator(".verdict")).to_contain_text(shop.client.explain(SLASHED, MARKUP).verdict)
    pick(page, "Second item", "salsa")
    expect(page.locator(".verdict strong")).to_have_text("Linked")


def test_the_keyboard_is_enough(page, shop):
    first, second = shop.client.itemsets(top=2)
    page.goto(shop.address)
    expect(page.locator(".row")).to_have_count(50)
    for key in ("/", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_attribute("data-key", first.id)
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text(second.name)
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_have_attribute("data-key", second.id)

    page.get_by_role("link", name="Cart", exact=True).press("Enter")
    expect(page.get_by_role("combobox", name="Add an item")).to_be_visible()
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("jalap\n")
    expect(page.locator(".held .grow")).to_have_text(["jalapeño"])


def test_a_phone_shows_list_or_details_and_keeps_the_place(page, shop):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(shop.address)
    row = page.locator(".row").nth(30)
    row.scroll_into_view_if_needed()
    before = row.bounding_box()
    expect(page.locator(".detail")).to_be_hidden()
    row.click()
    expect(row).to_be_hidden()
    page.get_by_role("link", name="All itemsets").click()
    expect(row).to_be_focused()
    assert row.bounding_box() == before
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_live_update_arrives_and_the_reader_keeps_their_place(page, own_shop):
    page.goto(own_shop.address + "#sort=size")
    key = page.locator(".row").nth(30).get_attribute("data-key")
    row = page.locator(f'.row[data-key="{key}"]')
    row.focus()
    expect(page.locator(".light")).to_contain_text("version 1")
    before = row.bounding_box()["y"]
    page.route("**/api/status?", lambda route: None)  # Leaves the news to the stream alone.

    own_shop.sell(baskets_of(PICNIC))
    expect(page.locator(".row").first).to_contain_text("hamper")
    expect(page.locator(".row").first.locator(".badge")).to_have_text("New")
    expect(row).to_be_focused()
    assert row.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_changed_and_retired_itemsets_are_told(page, own_shop):
    (marked,) = own_shop.client.itemsets(MARKUP)
    page.goto(f"{own_shop.address}#set={marked.id}")
    expect(page.locator(".detail h2")).to_have_text(marked.name)
    own_shop.exclude(*marked.items, "salsa")
    expect(page.get_by_text("This itemset has been retired")).to_be_visible()
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".line", has=page.locator(".changed"))).to_contain_text("Lost salsa")
    page.get_by_role("link", name="Retired").click()
    expect(page.locator(".line .grow")).to_have_text([marked.name])


def test_waiting_outage_and_disconnection_say_so_and_pass(page, empty_shop):
    with running(empty_shop.client, WebSettings(port=0)) as address:
        page.goto(address)
        expect(page.get_by_text("Waiting for the first snapshot")).to_be_visible()
        empty_shop.open()
        expect(page.locator(".row")).to_have_count(50)
        with empty_shop.store_away():
            expect(page.locator(".light")).to_have_text("Store away")
        expect(page.locator(".light")).to_contain_text("Live")
    expect(page.locator(".banner")).to_contain_text("The server is not answering")
    expect(page.locator(".row")).to_have_count(50)


def test_one_lost_request_is_made_again(page, shop):
    page.route("**/api/itemsets?*", lambda route: route.abort())
    page.goto(shop.address)
    expect(page.locator(".notice", has_text="The server is not answering")).to_be_visible()
    expect(page.locator(".light")).to_contain_text("Live")
    page.unroute_all()
    expect(page.locator(".row")).to_have_count(50)


def test_display_names_are_shown_while_ids_travel(page, empty_shop):
    ids = {"4011/a": "bananas", "4012/b": "custard"}
    lines = [{"id": item, "name": name} for item, name in ids.items()]
    empty_shop.settings = empty_shop.settings.updated(feed={"item": "id", "name": "name"})
    empty_shop.sell(baskets_of(lines) + baskets_of([{"id": "x"}, {"id": "y"}], 200))
    page.goto(empty_shop.address + "#view=cart")
    pick(page, "Add an item", "banan")
    expect(page.locator(".held .grow")).to_have_text(["bananas"])
    expect(page.locator(".suggestions b").first).to_have_text("custard")
    assert page.url.endswith("cart=4011%2Fa")


def test_the_page_asks_for_the_token_or_takes_it_from_a_link(page, locked_address):
    page.goto(locked_address)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token was not accepted")).to_be_visible()
    page.goto(f"{locked_address}#search=salsa&token={TOKEN}")
    expect(page.locator(".row")).to_have_count(1)
    assert page.url == f"{locked_address}#search=salsa"
