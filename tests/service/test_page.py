"""The page, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import nbstore
from service.serving import Service

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
INBOX = [("claim your free prize", "spam"), ("see you at lunch", "ham")]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH (on Debian: apt install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A new tab, in which no script may fail or break the content security policy."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        yield page
    assert faults == []


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One service for the tests that do not depend on the kind of database."""
    db = tmp_path_factory.mktemp("page") / "page.db"
    with Service(db) as service, nbstore.connect(db) as store:
        store.lexicon().add(["the", "garden", "party"])
        yield service, store


@pytest.fixture
def visit(page, shared, request):
    """Teaches a new classifier, opens the page on it, and gives it."""
    service, store = shared

    def open_on(records, **options):
        model = store.classifier(request.node.name, **options)
        model.ingest(records)
        page.goto(service.url)
        page.get_by_label("Classifier", exact=True).select_option(model.name)
        return model

    return open_on


def type_text(page, text):
    page.get_by_label("Text", exact=True).fill(text)


def teach_new_label(page, label):
    page.get_by_label("To teach").fill(label)
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_contain_text(label)


def bar(page, label):
    return page.locator(".bar", has_text=label)


def test_from_an_empty_database_to_teaching_correcting_and_undoing(page, db, store):
    def classes():
        return store.classifier("mail/in").describe()["classes"]

    with Service(db) as service:
        page.goto(service.url)
        page.get_by_label("Name of a new classifier").fill("mail/in")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Text", exact=True)).to_be_focused()
        for text, label in INBOX:
            type_text(page, text)
            teach_new_label(page, label)

        type_text(page, "a free lunch prize")
        expect(page.locator("#verdict strong")).to_have_text("spam")
        bar(page, "spam").click()
        expect(bar(page, "spam")).to_contain_text("taught")
        assert classes() == {"ham": 1, "spam": 2}

        bar(page, "ham").press("Enter")
        expect(bar(page, "ham")).to_contain_text("taught")
        expect(bar(page, "ham")).to_be_focused()
        assert classes() == {"ham": 2, "spam": 1}

        page.get_by_role("button", name="Undo").first.click()
        expect(page.locator("#verdict strong")).to_have_text("spam")
        assert classes() == {"ham": 1, "spam": 1}


def test_teaching_again_after_a_lost_answer_counts_once(page, visit):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    model = visit(INBOX)
    type_text(page, "free")
    page.route("**/ingest", lose_the_answer, times=1)
    bar(page, "spam").click()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    bar(page, "spam").click()
    expect(bar(page, "spam")).to_contain_text("taught")
    assert model.describe()["classes"] == {"ham": 1, "spam": 2}


@pytest.mark.parametrize("extractor", ["bigrams", "words", "chars", "email"])
def test_words_are_coloured_by_their_evidence(page, visit, extractor):
    visit([("free prize 猫", "spam"), ("lunch at noon", "ham")] * 3, extractor=extractor)
    type_text(page, "😀 FREE 0 prize 1 lunch 2 猫")
    expect(page.locator("#evidence .first")).to_have_text(["FREE", "prize", "猫"])
    expect(page.locator("#evidence .second")).to_have_text(["lunch"])


@pytest.mark.parametrize("extractor", ["bigrams", "chars"])
def test_the_words_share_out_all_of_the_evidence(page, visit, extractor):
    text = "Claim my  free prizes, cafe\u0301, 𠀀𠀁 हिन्दी! my prize, it’s “free”"
    model = visit([*INBOX, (text, "ham")], extractor=extractor)  # so it knows every feature
    _, *terms = model.classify(text, explain=True).explanation.terms
    words = page.evaluate(
        """async ([text, leads, extractor]) =>
            (await import("./page/words.js")).weighWords(text, new Map(leads), extractor)""",
        [text, [[term.feature, abs(term.lead)] for term in terms], extractor],
    )
    assert sum(word["lead"] for word in words) == pytest.approx(sum(abs(t.lead) for t in terms))


def test_attributes_are_filled_in_and_labels_may_be_numbers(page, visit):
    visit([({"sky": "wet", "heat": 9.5}, 1), ({"sky": "dry", "heat": 25.5}, 2)])
    expect(page.locator("#fields option")).to_have_text(["dry", "wet"])
    page.get_by_label("sky").fill("dry")
    expect(page.locator(".bar bdi")).to_have_text(["2", "1"])
    expect(page.locator("#evidence .first")).to_have_text("dry")
    page.get_by_label("heat").fill("warm")
    expect(page.locator("#verdict")).to_contain_text("'heat' is a number")
    expect(page.locator(".bar")).to_have_count(0)


def test_misspellings_are_marked_replaced_and_accepted(page, visit):
    visit(INBOX)
    type_text(page, "😀😀 the gardn partty, nbstore gardeen")
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "partty", "nbstore", "gardeen"])
    page.get_by_role("button", name="Replace partty with party").click()
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "nbstore", "gardeen"])
    page.get_by_role("button", name="Add word nbstore").click()
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "gardeen"])
    page.get_by_role("button", name="Correct the clear cases").click()
    mended = "😀😀 the garden party, nbstore garden"
    expect(page.get_by_label("Text", exact=True)).to_have_value(mended)


def test_markup_stays_text_and_fits_a_phone(page, visit):
    script, image = "<script>document.title = 'ran'</script>", f"<img src=x alt={'long' * 30}>"
    page.set_viewport_size({"width": 320, "height": 640})
    visit([(script, script), ("lunch", "__proto__")])
    type_text(page, script)
    expect(page.locator("#verdict strong")).to_have_text(script)
    expect(page.locator("#evidence")).to_have_text(script)
    teach_new_label(page, image)
    expect(bar(page, image)).to_contain_text("taught")
    assert page.locator("main script, main img").count() == 0
    assert page.title() == "nbstore"
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_it_works_under_a_proxys_prefix(page, shared):
    service, _ = shared
    prefix, urls = f"{service.url}/tools/nb/", []

    def strip_prefix(route):
        urls.append(route.request.url)
        route.fulfill(response=route.fetch(url=urls[-1].replace(prefix, f"{service.url}/")))

    page.route("**/*", strip_prefix)
    page.goto(prefix)
    expect(page.get_by_label("Lexicon", exact=True)).to_have_value("default")
    assert f"{prefix}models" in urls
    assert all(url.startswith(prefix) for url in urls)


def test_a_token_is_asked_for_and_read_only_hides_teaching(page, tmp_path):
    with nbstore.connect(db := tmp_path / "locked.db") as store:
        store.classifier().ingest(INBOX)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with Service(db, "--read-only", token="sesame") as service:
        page.goto(service.url)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("token is wrong")
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        type_text(page, "free")
        expect(bar(page, "spam")).to_be_disabled()
        expect(page.get_by_role("button", name="Teach")).to_be_hidden()
    assert all(url.startswith(service.url) and "sesame" not in url for url in urls)
