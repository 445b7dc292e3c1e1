import csv

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from stream_lism.model.results import Presence
from stream_lism.settings.web import WebSettings
from stream_lism.web.report import write_report
from stream_lism.web.server import running
from tests.web.shop import MARKUP, PICNIC, PLUSSED, SCRIPT, SLASHED, TACOS, TOKEN, baskets_of

pytestmark = pytest.mark.slow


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
    either.locator(".members a", has_text=SLASHED).click()
    expect(either.locator(".detail h2")).to_have_text(SLASHED)
    expect(either.locator(".detail tbody tr:visible")).to_have_count(len(TACOS) - 1)
    either.reload()
    expect(either.locator(".detail h2")).to_have_text(SLASHED)
    expect(either.get_by_role("searchbox")).to_have_value("JALAPEÑO salsa")


def test_markup_in_a_name_stays_text(either):
    search(either, "onerror")
    expect(either.locator(".row")).to_contain_text(MARKUP)
    expect(either.locator(".row")).to_contain_text(SCRIPT)
    either.locator(".node a", has_text=MARKUP).click()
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
        assert [set(row["items"].split(" | ")) for row in csv.DictReader(file)] == [set(TACOS)]
    either.get_by_role("searchbox").fill("zebra")
    expect(either.get_by_text("Nothing matches")).to_be_visible()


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
    expect(page.locator(".verdict")).to_contain_text("No clear link")
    expect(page.locator(".answer details")).to_contain_text(
        shop.client.explain(SLASHED, MARKUP).verdict
    )
    pick(page, "Second item", "salsa")
    expect(page.locator(".verdict strong")).to_have_text("They go together")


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
    while not page.locator("[role=combobox]:focus").count():
        page.keyboard.press("Tab")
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
    page.get_by_role("link", name="Back to the list").click()
    expect(row).to_be_focused()
    assert row.bounding_box() == before
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_live_update_arrives_and_the_reader_keeps_their_place(page, own_shop):
    page.goto(own_shop.address + "#sort=size")
    key = page.locator(".row").nth(30).get_attribute("data-key")
    row = page.locator(f'.row[data-key="{key}"]')
    row.focus()
    expect(page.locator(".of-pairs table")).to_be_visible()
    before = row.bounding_box()["y"]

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
    expect(page.get_by_text("This mission has been retired")).to_be_visible()
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".line", has=page.locator(".changed"))).to_contain_text("Lost salsa")
    page.get_by_role("link", name="Retired").click()
    expect(page.locator(".line .grow")).to_have_text([marked.name])


def test_waiting_outage_and_disconnection_say_so_and_pass(page, empty_shop):
    with running(empty_shop.client, WebSettings(port=0)) as address:
        page.goto(address)
        expect(page.get_by_text("No results yet")).to_be_visible()
        empty_shop.open()
        expect(page.locator(".row")).to_have_count(50)
        with empty_shop.store_away():
            expect(page.locator(".banner strong")).to_have_text("The database is not answering.")
        expect(page.locator(".light")).to_have_attribute("data-state", "well")
    expect(page.locator(".banner")).to_contain_text("The server is not answering")
    expect(page.locator(".row")).to_have_count(50)


def test_kafka_being_away_is_told_with_the_operators_words_behind_a_link(page, shop, monkeypatch):
    away = Presence("away", 1_700_000_000)
    status = replace(shop.client.status(), state="down", kafka=away, warnings=("no broker",))
    monkeypatch.setattr(shop.client, "status", lambda: status)
    page.goto(shop.address)
    expect(page.locator(".light summary")).to_have_text("Going stale")
    expect(page.locator(".banner")).to_contain_text("The sales feed cannot be reached (since 1")
    expect(page.get_by_text("No broker")).to_be_hidden()
    page.locator(".banner summary").click()
    expect(page.get_by_text("No broker")).to_be_visible()


def test_one_lost_request_is_made_again(page, shop):
    page.route("**/api/itemsets?*", lambda route: route.abort())
    page.goto(shop.address)
    expect(page.locator(".notice", has_text="The server is not answering")).to_be_visible()
    expect(page.locator(".light")).to_have_attribute("data-state", "well")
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


def test_a_token_added_to_a_shared_cart_signs_in_and_vanishes(page, locked_address):
    page.goto(f"{locked_address}#view=cart&cart=salsa#token={TOKEN}")
    expect(page.locator(".suggestions li").first).to_be_visible()
    expect(page.locator(".held .grow")).to_have_text(["salsa"])
    assert page.url == f"{locked_address}#view=cart&cart=salsa"


def test_a_search_ignores_accents_and_marks_each_match(either):
    for typed, found in (("jalapeno", "jalapeño"), ("incir", "İNCİR"), ("women\u2019s", "Women's")):
        either.get_by_role("searchbox").fill(typed)
        expect(either.locator(".row mark")).to_have_text([found])
    for member in TACOS:
        either.get_by_role("searchbox").fill(member.split()[0])
        expect(either.locator(".row mark")).to_have_text([member.split()[0]])


def test_a_plus_in_a_name_is_no_joint_and_each_name_has_its_own_direction(either):
    search(either, "shampoo")
    title = either.locator(".row .title")
    assert set(title.locator("bdi").all_inner_texts()) == set(PLUSSED)
    expect(title.locator(".joint")).to_have_count(2)
    expect(title.locator("q")).to_have_text("2 + 1 shampoo")
    expect(title.locator("bdi", has_text="3%")).to_have_css("direction", "rtl")


def test_back_returns_to_the_itemset_that_was_shown(either):
    either.locator(".row").nth(1).click()
    either.go_back()
    search(either, "onerror")
    either.locator(".members a", has_text="plain").click()
    expect(either.locator(".detail h2")).to_have_text("plain")
    assert either.url.endswith("#search=onerror&item=plain")
    either.go_back()
    expect(either.locator(".detail h2")).to_contain_text(MARKUP)
    assert either.url.endswith("#search=onerror")


def test_a_double_click_moves_one_product(page, shop):
    def slowly_twice(button):
        box = button.bounding_box()
        page.mouse.move(box["x"] + 10, box["y"] + 10)
        for clicks in (1, 2):
            page.mouse.down(click_count=clicks)
            page.mouse.up(click_count=clicks)
            expect(page.locator("[aria-busy]")).to_have_count(0)
            page.wait_for_timeout(200)

    page.goto(shop.address + "#view=cart&cart=salsa&cart=pasta&cart=plain")
    slowly_twice(page.locator(".suggestions button").first)
    assert page.url.count("cart=") == 4
    slowly_twice(page.locator(".held button").first)
    assert page.url.count("cart=") == 3


def test_neither_a_typo_nor_an_empty_field_gets_into_the_cart(page, shop):
    page.goto(shop.address + "#view=cart&cart=")
    box = page.get_by_role("combobox", name="Add an item")
    box.fill("salza")
    box.press("Enter")
    expect(page.get_by_text("No item matches")).to_be_visible()
    expect(page.get_by_text("The cart is empty", exact=True)).to_be_visible()
    expect(page.locator(".suggestions li").first).to_be_visible()
    box.fill("aisle")
    expect(page.get_by_text("112 more match")).to_be_visible()


@pytest.fixture
def named_shop(empty_shop):
    """Two products are called Cola."""
    lines = [{"id": id, "name": name} for id, name in (("1", "Cola"), ("2", "Cola"), ("3", "Rum"))]
    empty_shop.settings = empty_shop.settings.updated(feed={"item": "id", "name": "name"})
    empty_shop.sell(baskets_of(lines) + baskets_of([{"id": "x"}, {"id": "y"}], 200))
    return empty_shop


def test_products_of_one_name_are_told_apart(page, named_shop):
    page.goto(named_shop.address + "#view=cart&cart=1&cart=3")
    expect(page.locator(".held .grow")).to_have_text(["Cola 1", "Rum"])
    expect(page.locator(".suggestions b").first).to_have_text("Cola 2")
    page.goto(named_shop.address + "#item=3")
    expect(page.locator(".detail tbody th")).to_have_text(["Cola 1", "Cola 2"])


@pytest.mark.parametrize("view", ["cart&cart=1&cart=3", "pair&a=1&b=3"])
def test_a_cart_or_a_pair_stays_while_redis_or_the_server_is_away(page, named_shop, view):
    content = page.locator("main > :last-child")

    def expect_it_to_stay(cause):
        expect(page.locator(".banner")).to_contain_text(cause)
        with page.expect_request("**/api/status?"):
            page.evaluate("dispatchEvent(new Event('hashchange'))")
        assert content.inner_text() == before

    with running(named_shop.client, WebSettings(port=0)) as address:
        page.goto(f"{address}#view={view}")
        expect(content.locator(".held, .side .chip").last).to_contain_text("Rum")
        before = content.inner_text()
        with named_shop.store_away():
            expect_it_to_stay("The database is not answering")
    expect_it_to_stay("The server is not answering")


def test_a_pair_has_current_counts_while_the_worker_is_behind(page, own_shop):
    page.goto(own_shop.address + "#view=pair&a=salsa&b=taco+shells")
    together = page.locator(".figure dd").first
    expect(together).to_contain_text("30baskets")
    own_shop.send([{"items": TACOS}] * 7)
    expect(together).to_contain_text("37baskets")


def test_a_pair_that_has_left_the_window_is_not_called_linked(page, empty_shop):
    def sell_on(day, baskets):
        empty_shop.send([{"ts": f"{day}T12:00:00Z", "items": items} for items in baskets])

    empty_shop.settings = empty_shop.settings.updated(window={"days": 1})
    sell_on("2025-01-01", baskets_of(TACOS) + baskets_of(PICNIC, 200))
    empty_shop.publish()
    sell_on("2025-01-02", baskets_of(PICNIC, 200))
    page.goto(empty_shop.address + "#view=pair&a=salsa&b=taco+shells")
    expect(page.locator(".verdict strong")).to_have_text("They no longer go together")


def test_all_of_an_items_itemsets_can_be_reached(page, empty_shop):
    empty_shop.settings = empty_shop.settings.updated(mining={"method": "paper"})
    spokes = [["hub", f"left {n}", f"right {n}"] for n in range(30)]
    empty_shop.sell(spokes * 10 + baskets_of(["x", "y"], 5000))
    page.goto(empty_shop.address + "#item=hub")
    page.get_by_role("link", name="List all 30").click()
    expect(page.locator(".row")).to_have_count(30)
    page.get_by_role("link", name="Show all").click()
    expect(page.locator(".row")).to_have_count(31)


def test_a_failed_export_says_so_and_promises_nothing(page, shop):
    with running(shop.client, WebSettings(port=0)) as address:
        page.goto(address)
        expect(page.locator(".row")).to_have_count(50)
    page.get_by_role("button", name="Export CSV").click()
    message = "Nothing was exported: the server is not answering. Try again later."
    expect(page.get_by_role("alert")).to_have_text(message)
