"""The Logs page, on a real server."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from slsrt.api.clients.client import QualifiedName

MARKUP = '<img src=x onerror=alert(1)> 订单 "{{7*7}}" | \\'
START = 1_700_000_040
LOGS = [
    {"__time__": START + n // 2, "n": n, "status": 200 if n % 10 else 500, "a.b": "plain"}
    for n in range(120)
]
LOGS[-1]["a.b"] = MARKUP


@pytest.fixture(scope="module")
def url(server, console):
    server.create("shop/indexed", 2, index={"n": "long", "status": "long", "a.b": "text"})
    server.put("shop/indexed", LOGS)
    return lambda **values: console.url(f"/logs?{urlencode({'logstore': 'shop/indexed'} | values)}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ask(page, query):
    page.get_by_label("Query").fill(query)
    page.get_by_label("Query").press("Enter")


def hits(page):
    return page.locator(".histogram .strong")


def test_a_logstore_with_no_index_shows_its_latest_logs_and_gets_one(page, console, server):
    page.goto(console.url("/logs"))
    expect(page.get_by_role("status")).to_contain_text("has no logstores")
    server.create("shop/bare")
    button(page, "Show its latest logs").click()
    expect(page.get_by_role("status")).to_contain_text("slsrt put shop/bare FILE")
    server.put("shop/bare", LOGS)
    button(page, "Search").click()
    button(page, "Show its latest logs").click()
    expect(page.get_by_role("gridcell", name=MARKUP)).to_be_visible()

    button(page, "Index").click()
    expect(page.locator(".index-fields")).to_contain_text(re.compile("status.*long.*a.b.*text"))
    page.locator(".dialog").get_by_role("button", name="Index").click()
    expect(hits(page)).to_have_text("120 logs")
    expect(page.get_by_role("note")).to_be_hidden()

    server.create("shop/late")
    server.put("shop/late", LOGS)
    server.client.add_index(QualifiedName("shop", "late"), {"status": "long"})
    server.put("shop/late", LOGS[:10])
    ask(page, "status>=500")
    expect(hits(page)).to_have_text("12 logs")
    page.get_by_label("Logstore").click()
    page.get_by_role("option", name="shop/late").click()
    expect(hits(page)).to_have_text("1 log")
    page.get_by_role("note").get_by_role("button", name="Reindex").click()
    page.locator(".dialog").get_by_role("button", name="Index").click()
    expect(hits(page)).to_have_text("13 logs")
    expect(page.get_by_role("note")).to_be_hidden()


def test_a_search_is_paged_narrowed_and_kept_in_the_address(page, url):
    zone = {"timezoneId": "Asia/Kathmandu"}  # The browser's zone is not the console's.
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", zone)
    page.goto(url())
    expect(page.get_by_text("1–100 of 120")).to_be_visible()
    expect(page.get_by_role("gridcell").first).to_have_text("2023-11-15 03:59:59")
    button(page, "Next page").click()
    expect(page.get_by_text("101–120 of 120")).to_be_visible()
    expect(button(page, "Next page")).to_be_disabled()
    page.keyboard.press("[")
    expect(page.get_by_text("1–100 of 120")).to_be_visible()

    bars = page.locator(".histogram .plot > div")
    bars.nth(10).hover()
    page.mouse.down()
    bars.nth(19).hover()
    page.mouse.up()
    expect(hits(page)).to_have_text("20 logs")
    assert f"from={START + 10}&to={START + 20}" in page.url
    bars.first.click()
    expect(hits(page)).to_have_text("2 logs")
    page.go_back()
    expect(hits(page)).to_have_text("20 logs")

    page.keyboard.press("/")
    page.keyboard.type("status:500\n")
    expect(hits(page)).to_have_text("2 logs")
    page.reload()
    expect(page.get_by_label("Query")).to_have_value("status:500")
    expect(hits(page)).to_have_text("2 logs")
    button(page, "Time range").click()
    page.get_by_text("Between two times").click()
    page.get_by_label("Until").fill("2023-11-15T03:59:30")
    page.get_by_label("Until").press("Enter")
    expect(hits(page)).to_have_text("4 logs")
    button(page, "Time range").click()
    page.get_by_text("Last hour").click()
    button(page, "Search all time").click()
    expect(hits(page)).to_have_text("12 logs")


def test_every_field_of_a_wide_log_has_a_column(page, url, server):
    server.create("shop/wide", index={"f0": "text"})
    server.put("shop/wide", [{f"f{n}": f"value\t{n}" for n in range(260)}])
    page.goto(url(logstore="shop/wide"))
    expect(page.locator(".field-list")).to_contain_text("The table has the other")
    expect(page.get_by_role("gridcell").first).to_be_visible()
    page.get_by_role("grid").evaluate("(grid) => grid.scrollTo(1e6, 0)")
    expect(page.get_by_role("gridcell", name="value⇥259")).to_be_attached()


def test_markup_stays_text_narrows_a_search_and_reaches_the_editor(page, url):
    page.goto(url(q="n<5 or n>100"))
    page.get_by_role("gridcell", name=MARKUP).click()
    field = page.locator(".log-field", has_text="a.b")
    expect(field).to_contain_text(MARKUP)
    field.hover()
    field.get_by_role("button", name="Only").click()
    expect(hits(page)).to_have_text("1 log")
    page.locator(".field-name", has_text="a.b").click()
    expect(page.locator(".field-value")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0

    page.get_by_role("gridcell", name=MARKUP).click()
    button(page, "Send to editor").click()
    expect(page).to_have_title("Rules · slsrt")
    expect(page.locator(".page")).to_contain_text(re.compile("shop/indexed.*1 event"))
    page.get_by_role("link", name="Logs").click()
    expect(hits(page)).to_have_text("1 log")


def test_analyses_are_charted_and_a_refusal_or_an_outage_is_told_in_place(page, url, server):
    page.goto(url(q='* | select "a.b", count(*) as "<img src=y>" group by 1 order by 2'))
    expect(page.get_by_role("gridcell")).to_have_text([MARKUP, "1", "plain", "119"])
    chart = page.get_by_role("figure", name="Result")
    expect(chart).to_contain_text("plain")
    chart.hover(position={"x": 500, "y": 100})
    expect(page.locator(".chart-tip")).to_contain_text("<img src=x onerror=alert(1)> 订单")
    expect(page.locator(".chart-tip")).to_contain_text("<img src=y>")
    assert page.locator("main img").count() == 0

    ask(page, "* | select __time__ - __time__ % 10 as t, count(*) as n group by 1 order by 1")
    expect(chart).to_contain_text(re.compile(r"\d\d:\d\d:\d\d"))

    ask(page, "* | select count(*) as n")
    expect(page.get_by_role("gridcell")).to_have_text(["120"])
    expect(chart).to_have_count(0)

    ask(page, "status:(<b>")
    expect(page.locator(".refusal")).to_contain_text("near `(<b>`")
    with server.stopped():
        ask(page, "status:500")
        expect(page.get_by_role("status")).to_contain_text(f"Nothing answers at {server.endpoint}")
    expect(hits(page)).to_have_text("12 logs")
