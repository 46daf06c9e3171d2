"""The web page, in headless Chromium."""

import json
import shutil

import pytest
from conftest import ROOT
from playwright.sync_api import expect, sync_playwright

SUPPORT = json.loads((ROOT / "examples" / "support.json").read_text())
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
SECRET = "a-secret-for-the-tests"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def start(browser, serve):
    """`start(*arguments)` gives a page that is signed in to a new server, and that must log no errors."""
    context = browser.new_context(viewport={"width": 1280, "height": 760})
    faults = []

    def open_page(*arguments, refusals=False):
        server, page = serve("--token", f"mira={SECRET}", *arguments), context.new_page()
        page.server = server

        def note(message):
            if message.type == "error" and not (refusals and "status of 4" in message.text):
                faults.append(message.text)

        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(f"{server.url}/") or faults.append(request.url))
        page.goto(f"{server.url}/threadfold/?token={SECRET}")
        expect(page.locator("h1")).to_be_visible()
        return page

    yield open_page
    context.close()
    assert not faults


def fold(page, messages=SUPPORT, budget=300, **settings):
    body = {"messages": messages, "budget": budget, **settings}
    response = page.request.post(f"{page.server.url}/v1/compact", data=body)
    assert response.status in (200, 409), response.text()
    return response.json().get("report")


def show(page, view):
    page.goto(f"{page.server.url}/threadfold/#/{view}")


def button(page, name):
    return page.get_by_role("button", name=name)


def test_folds_are_listed_filtered_and_paged(start):
    page = start()
    expect(page.get_by_text("No folds yet")).to_be_visible()
    for index in range(52):
        fold(page, tenant=f"t{index}")
    page.reload()
    rows = page.get_by_role("table", name="Folds").locator("tbody tr")
    expect(rows).to_have_count(50)
    expect(page.get_by_role("img", name="Tokens saved")).to_be_visible()
    button(page, "Older").click()
    expect(rows).to_have_count(52)
    expect(button(page, "Older")).to_be_hidden()
    page.get_by_label("Tenant").fill("t7")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(1)
    page.reload()
    expect(rows).to_have_count(1)


def test_a_loss_is_shown_and_priced(start):
    page = start()
    day = {"day": "2027-01-02", "requests": 9, "tokens_before": 900, "tokens_after": 400}
    traffic = [day | {"cost_before": 1_000_000, "cost_after": 1_500_000}]
    page.route("**/api/overview", lambda route: route.fulfill(json={"traffic": traffic, "folds": []}))
    page.reload()
    cost = page.get_by_role("region", name="Cost saved")
    expect(cost).to_contain_text("50% more")
    expect(cost.locator("rect.loss")).to_have_count(1)
    page.get_by_label("Price per million").fill("3")
    page.get_by_text("Table by day").click()
    expect(page.get_by_role("cell", name="-$1.50")).to_be_visible()


def test_the_keyboard_leads_from_an_item_to_its_turns(start):
    page = start()
    report = fold(page)
    show(page, f"fold/{report['compression_id']}")
    expect(page.locator("h1")).to_contain_text("Fold")
    expect(page.locator(".turn .badge:not(.kept)")).to_have_count(len(report["dropped_turns"]))
    for key in ["Tab", "Tab", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".item[aria-current]")).to_contain_text("Alder Road")
    expect(page.locator(".source").first).to_be_in_viewport()
    expect(page.get_by_role("status")).to_contain_text("Alder Road")
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_text("<conversation_summary>")).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360


def test_what_verification_removed_is_listed(start):
    page = start()
    name = fold(page)["compression_id"]
    body = page.request.get(f"{page.server.url}/threadfold/api/folds/{name}").json()
    body["event"]["summarizer_run"] = {"removed": [{"text": "order Z-1", "reason": "not said"}], "restored": []}
    page.route("**/api/folds/*", lambda route: route.fulfill(json=body))
    show(page, f"fold/{name}")
    page.get_by_text("Removed by verification (1)").click()
    expect(page.get_by_text("order Z-1")).to_be_visible()


@pytest.mark.parametrize(("action", "outcome"), [("Approve", "Approved"), ("Reject", "Rejected")])
def test_a_decision_names_the_reviewer_and_markup_stays_text(start, action, outcome):
    page = start("--review-word", "radiators")
    fold(page, [SUPPORT[0], {"role": "user", "content": f"Never write {MARKUP}"}, *SUPPORT[2:]], label=MARKUP)
    show(page, "review")
    expect(page.locator("article")).to_contain_text(MARKUP)
    expect(page.locator("#pending")).to_have_text("1")
    page.get_by_label("Note").fill(MARKUP)
    button(page, action).press("Enter")
    expect(page.locator("article")).to_contain_text(f"{outcome} by mira")
    expect(page.locator("#pending")).to_be_hidden()
    page.locator("article a").click()
    expect(page.locator(".flagged")).to_contain_text("radiators")
    expect(page.locator('[data-turn="1"]')).to_contain_text(MARKUP)
    expect(page.locator("main p", has_text=f"{outcome} by mira")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_five_thousand_turns_and_a_megabyte(start):
    page = start()
    messages = [{"role": ["user", "assistant"][turn % 2], "content": f"Okay, step {turn}."} for turn in range(5000)]
    messages[1]["content"] = "and so on " * 100_000
    messages[4000]["content"] = "Please never call me on Sundays."
    show(page, f"fold/{fold(page, messages, budget=1000)['compression_id']}")
    expect(page.locator(".turn")).to_have_count(5000)
    long = page.locator('[data-turn="1"]')
    long.locator("button").click()
    assert 10_000 < len(long.text_content()) < 100_000
    page.locator(".item", has_text="Sundays").click()
    # Groups get their real height as they come into sight, which must not push the turn away.
    page.evaluate("async () => { for (let n = 0; n < 10; n++) await new Promise(requestAnimationFrame) }")
    expect(page.locator('.source[data-turn="4000"]')).to_be_in_viewport()


def test_trying_needs_no_store_and_explains_errors(start):
    page = start("--no-store", refusals=True)
    page.get_by_role("link", name="try a transcript").click()
    for text, error in [("", "Paste a transcript"), ("[{", "not valid JSON"), ("{}", "Expected a list")]:
        page.get_by_label("Transcript").fill(text)
        button(page, "Compact").click()
        expect(page.get_by_role("alert")).to_contain_text(error)
    button(page, "Load example").click()
    button(page, "Compact").click()
    page.locator(".item", has_text="ground floor").click()
    expect(page.locator(".source")).to_contain_text("ground floor")
    page.get_by_label("Transcript").fill(json.dumps({"model": "gpt-4o", "messages": SUPPORT}))
    for budget, result in [("plenty", "plenty"), ("4k", "nothing was folded"), ("300", "PW88310427")]:
        page.get_by_label("Budget").fill(budget)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(result)


def test_an_unknown_fold_and_an_expired_token_are_explained(start):
    page = start(refusals=True)
    show(page, "fold/abcdef12")
    expect(page.get_by_role("alert")).to_contain_text("no fold abcdef12")
    page.context.clear_cookies()
    show(page, "review")
    expect(page.get_by_role("alert")).to_contain_text("token is no longer valid")
