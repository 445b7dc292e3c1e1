"""What a merchandiser sees of the grocer, on the live page and in the report."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.web.grocer import LONG, ORDERS, TACOS, in_store, showing, write_catalogue

pytestmark = pytest.mark.slow

# The elements whose text is cut short, or runs off the side of the screen.
CUT = """() => [...document.querySelectorAll("body *")]
    .filter((each) => each.checkVisibility({visibilityProperty: true}))
    .filter((each) => !each.closest("svg, select, .cell small, .unseen, .months"))
    .filter((each) => each.getBoundingClientRect().right > innerWidth + 1
        || getComputedStyle(each).overflowX !== "visible"
            && each.scrollWidth > each.clientWidth + 1)
    .map((each) => each.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def make_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grocer")
    orders = folder / "orders.jsonl"
    orders.write_text("".join(json.dumps(order) + "\n" for order in ORDERS))

    def make_report(name, *options):
        catalogue, path = write_catalogue(folder / "products.csv"), folder / name
        command = ["mine", orders, "--catalogue", catalogue, "--report", path, *options]
        subprocess.run([sys.executable, "-m", "stream_lism", *command], check=True)
        return path.as_uri()

    return make_report


@pytest.fixture(scope="module")
def report_address(make_report):
    return make_report("out.html")


@pytest.fixture(params=["live", "report"])
def either(request, page, grocer, report_address):
    page.goto(grocer.address if request.param == "live" else report_address)
    expect(page.locator(".statement")).to_contain_text("by product type")
    return page


def tacos_row(page):
    return page.locator(".row", has_text="Salsa").first


def test_it_opens_on_missions_each_with_its_size_and_detail(either):
    shown, row = showing(TACOS), tacos_row(either)
    revenue = sum(
        2.5 for order in shown for item in order["items"] if item[:3] < "p4-" and item[2] == "-"
    )
    sizes = len(shown), len({order["shopper"] for order in shown}), int(revenue + 0.5)
    labels = ("baskets", "shoppers", "revenue")
    expect(row.locator(".cell")).to_have_text(
        [f"{n:,} {w}" for n, w in zip(sizes, labels, strict=True)]
    )
    expect(row.locator(".badge")).to_have_text("Mission")
    expect(row.locator(".spark polyline")).to_be_visible()

    row.click()
    detail = either.locator(".detail")
    sections = ["4 items", "Strongest pairs", "Suggested bundle", "Week by week", "By store"]
    expect(detail.locator("h3")).to_have_text([*sections, "How they connect"])
    salsa = detail.locator(".members tr", has_text="Acme Salsa")
    attach = sum(any(item.startswith("p1-") for item in o["items"]) for o in shown) / len(shown)
    expect(salsa.locator("td")).to_have_text(f"{attach:.0%}")
    expect(detail.locator(".bars span")).to_have_count(20)
    expect(detail.locator("tr", has=either.locator("b.higher"))).to_contain_text("north")
    detail.get_by_role("link", name="Month").click()
    expect(detail.locator(".of-compare tbody tr")).to_have_count(5)
    for jargon in ("denois", "consistency", "probability", "snapshot", "itemset"):
        assert jargon not in either.locator("body").inner_text().lower()

    either.get_by_label("Level").select_option("item")
    expect(either.locator(".row").first).to_contain_text("Acme")


def test_a_page_opened_before_the_first_results_moves_to_the_missions(page, empty_shop, tmp_path):
    page.goto(empty_shop.address)
    expect(page.get_by_text("No results yet")).to_be_visible()
    catalogue = {"path": write_catalogue(tmp_path / "products.csv")}
    empty_shop.settings = empty_shop.settings.updated(catalogue=catalogue)
    empty_shop.send(ORDERS[:1500])
    empty_shop.publish()
    expect(page.locator(".statement")).to_contain_text("by product type")


def test_trends_show_what_rises_and_falls(either):
    either.get_by_role("link", name="Trends").click()
    expect(either.locator("section.rising .line")).to_contain_text("Quiche")
    expect(either.locator("section.falling .line")).to_contain_text("Lamb")
    either.locator("section.rising .line").click()
    expect(either.locator(".detail h2")).to_contain_text("Quiche")


def test_a_view_a_store_and_dates_narrow_the_list(page, grocer):
    def expect_baskets(among):
        expect(page.locator(".statement b")).to_have_text(f"{len(among):,} baskets")
        reach = f"{len(showing(TACOS, among)):,} baskets"
        expect(tacos_row(page).locator(".cell").first).to_have_text(reach)

    page.goto(grocer.address + "#level=product_type")
    page.get_by_label("Store", exact=True).select_option("south")
    expect_baskets(in_store("south"))
    page.get_by_label("From").fill("2025-03-01")
    expect_baskets([order for order in in_store("south") if order["ts"] >= "2025-03"])
    expect(page.locator(".statement")).to_contain_text("store south · 1 Mar 2025 to 25 May 2025")
    page.get_by_role("link", name="Clear").click()
    page.get_by_label("View", exact=True).select_option("northern")
    expect(page.locator(".statement")).to_contain_text("store north")
    page.get_by_label("Level").select_option("product_type")
    expect_baskets(in_store("north"))


def test_a_phone_with_large_text_cuts_no_name_and_overflows_nowhere(either):
    either.set_viewport_size({"width": 360, "height": 740})
    either.evaluate("document.documentElement.style.fontSize = '150%'")
    expect(tacos_row(either)).to_contain_text(LONG)
    assert either.evaluate(CUT) == []
    tacos_row(either).click()
    expect(either.locator(".of-compare table")).to_be_visible()
    expect(either.locator(".node", has_text=LONG)).to_be_visible()
    assert either.evaluate(CUT) == []


def test_a_report_states_and_obeys_its_options(page, make_report):
    options = "--exclude", "*Salsa", "--window-days", "70", "--top", "2", "--where", "store=north"
    page.goto(make_report("narrow.html", *options))
    baskets = sum(order["ts"] >= "2025-03-17" for order in in_store("north"))
    for piece in (
        f"{baskets} baskets",
        "store north",
        "newest 70 days",
        "leaving out *Salsa",
        "first 2 of",
    ):
        expect(page.locator(".statement")).to_contain_text(piece)
    expect(page.locator(".row")).to_have_count(2)
    expect(page.locator(".split")).not_to_contain_text("Salsa")
