"""The page, in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import nbstore
from servers import Postgres, wait_until
from service.serving import Service

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
INBOX = [("claim your free prize", "spam"), ("see you at lunch", "ham")]
PHONE = {"width": 360, "height": 640}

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
        yield service, store


@pytest.fixture
def visit(page, shared, request):
    """Teaches a new classifier and lexicon, opens the page on them, and gives the classifier."""
    service, store = shared

    def open_on(records, columns=None, **options):
        model = store.classifier(request.node.name, **options)
        model.ingest(records, columns=columns)
        store.lexicon(model.name).add(["the", "garden", "party"])
        page.goto(service.url)
        page.get_by_label("Classifier", exact=True).select_option(model.name)
        page.locator("#lexicon").select_option(model.name, force=True)
        return model

    yield open_on
    for model in store.models():  # so that the page has no more to list for the next test
        model.drop()


def text_box(page):
    return page.get_by_label("Text", exact=True)


def type_text(page, text):
    text_box(page).fill(text)


def teach_new_label(page, label):
    page.get_by_label("To teach").fill(label)
    page.get_by_role("button", name="Make the new label").click()
    expect(page.locator("#news")).to_contain_text(f" {label}.")


def teach(page, text, label):
    """Under a label that exists, or the first."""
    type_text(page, text)
    page.get_by_label("To teach").fill(label)
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_contain_text(f" {label}.")


def hold(page, path):
    """Keep the next request to a path from the service. Gives a function that lets it go."""
    held = []
    page.route(f"**/{path}", lambda route: held.append(route), times=1)

    def release():
        wait_until(lambda: page.wait_for_timeout(1) or held)
        held[0].continue_()

    return release


def slow_double_click(page, target, first_has_acted):
    """The page has time to change between the two halves."""
    target.click()
    first_has_acted()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def classes(model):
    return model.describe()["classes"]


def bar(page, label):
    return page.locator(".bar", has_text=label)


def test_from_an_empty_database_to_teaching_correcting_and_undoing(page, db, store):
    model = store.classifier("mail/in")
    with Service(db) as service:
        page.goto(service.url)
        page.get_by_label("Name of a new classifier").fill("mail/in")
        page.keyboard.press("Enter")
        expect(text_box(page)).to_be_focused()
        teach(page, *INBOX[0])
        type_text(page, INBOX[1][0])
        teach_new_label(page, "ham")

        type_text(page, "a free lunch prize")
        expect(page.locator("#verdict strong")).to_have_text("spam")
        bar(page, "spam").click()
        expect(bar(page, "spam")).to_contain_text("taught")
        assert classes(model) == {"ham": 1, "spam": 2}

        bar(page, "ham").press("Enter")
        expect(bar(page, "ham")).to_contain_text("taught")
        expect(bar(page, "ham")).to_be_focused()
        assert classes(model) == {"ham": 2, "spam": 1}

        page.get_by_role("button", name="Undo").first.click()
        expect(bar(page, "spam")).to_contain_text("taught")
        assert classes(model) == {"ham": 1, "spam": 2}

        page.get_by_role("button", name="Undo").first.click()
        expect(bar(page, "spam")).not_to_contain_text("taught")
        expect(page.locator("#verdict strong")).to_have_text("spam")
        assert classes(model) == {"ham": 1, "spam": 1}


def lose_the_answer(route):
    route.fetch()
    route.abort()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def poll(page):
    """Have the page look for others' writes now, rather than wait until it does."""
    page.evaluate("document.dispatchEvent(new Event('written'))")


def test_teaching_again_after_a_lost_answer_counts_once(page, visit):
    model = visit(INBOX)
    type_text(page, "free")
    page.route("**/ingest", lose_the_answer, times=1)
    bar(page, "spam").click()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    bar(page, "spam").click()
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.locator("#news")).to_have_text("Taught as spam.")
    assert classes(model) == {"ham": 1, "spam": 2}
    press(page, "Undo")
    expect(page.locator("#news")).to_have_text("Undone.")
    assert classes(model) == {"ham": 1, "spam": 1}


def test_failed_and_interrupted_lessons_outlive_a_reload(page, visit):
    model = visit(INBOX)
    failures = page.locator("#failures p")
    for count, (text, path, handle) in enumerate(
        [("unsent", "labels", lambda route: route.abort()), ("lost", "ingest", lose_the_answer)], 1
    ):
        page.route(f"**/{path}", handle, times=1)
        type_text(page, text)
        bar(page, "spam").click()
        expect(failures).to_have_count(count)
    hold(page, "ingest")
    type_text(page, "interrupted")
    with page.expect_request("**/ingest"):
        bar(page, "spam").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()

    expect(failures).to_contain_text(["“unsent”", "“lost”", "“interrupted”"])
    doubted = page.locator("#failures p", has_text="may have been saved")
    expect(doubted).to_contain_text(["“lost”", "“interrupted”"])
    expect(doubted).to_have_count(2)
    for _ in range(3):
        press(page, "Retry")
    expect(page.locator("#lessons p")).to_have_text(
        ["spam interrupted", "spam lost", "spam unsent"]
    )
    assert classes(model) == {"ham": 1, "spam": 4}
    page.reload()
    expect(page.locator("#lessons p")).to_have_count(3)
    expect(failures).to_have_count(0)


def test_a_long_mail_leaves_its_answer_in_view_and_is_listed_by_subject(page, visit):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(INBOX, extractor="email")
    route = "Received: from relay.example.org by mx.example.org\n" * 30
    subject = "Subject: =?utf-8?Q?Caf=C3=A9_?=\n =?utf-8?B?b2ZmZXI=?= inside\n"
    text_box(page).focus()
    page.keyboard.insert_text(f"{route}{subject}\n" + "and so on\n" * 200 + "a free prize")
    expect(page.locator("#verdict strong")).to_have_text("spam")
    expect(page.locator("#verdict")).to_be_in_viewport(ratio=1)
    expect(page.locator("#features td", has_text="prize")).to_be_in_viewport(ratio=1)
    expect(page.locator("#evidence .first", has_text="prize")).to_be_in_viewport()
    bar(page, "spam").click()
    expect(page.locator("#lessons p")).to_have_text("spam Café offer inside")


def test_an_added_word_can_be_taken_back_after_a_reload_which_restores_a_ban(page, visit, shared):
    lexicon = shared[1].lexicon(visit(INBOX).name)
    lexicon.ban("gardn")
    type_text(page, "the gardn partty")
    for word in ("gardn", "partty"):
        press(page, f"Add word {word}")
        expect(page.locator("#added")).to_contain_text(word)
    assert (lexicon.describe()["added"], lexicon.describe()["banned"]) == (5, 0)
    page.reload()
    for word in ("gardn", "partty"):
        press(page, f"Take back the word {word}")
    expect(page.locator("#added li")).to_have_count(0)
    assert lexicon.marks(["gardn", "partty"]) == {"gardn": "banned"}


def test_one_text_taught_in_two_tabs_is_one_record(page, visit):
    model = visit(INBOX)
    teach(page, "free lunch", "spam")
    other = page.context.new_page()
    other.goto(page.url)
    teach(other, " free  lunch", "ham")
    expect(other.locator("#news")).to_have_text("Corrected to ham.")
    assert classes(model) == {"ham": 2, "spam": 1}
    poll(page)
    expect(bar(page, "ham")).to_contain_text("taught")
    press(other, "Undo")
    expect(other.locator("#news")).to_have_text("Undone: it is spam again.")
    assert classes(model) == {"ham": 1, "spam": 2}


def test_a_lesson_whose_label_was_renamed_can_be_undone(page, visit):
    model = visit(INBOX)
    teach(page, "free lunch", "ham")
    model.configure(rename_labels={"ham": "good"})
    poll(page)
    expect(page.locator("#lessons p")).to_have_text("good free lunch")
    press(page, "Undo")  # the renaming looks like a correction, which comes back as it is now
    expect(page.locator("#news")).to_contain_text("Undone")
    press(page, "Undo")
    expect(page.locator("#news")).to_have_text("Undone.")
    assert classes(model) == {"good": 1, "spam": 1}


def test_the_lessons_of_a_dropped_model_leave_the_list(page, visit):
    model = visit(INBOX)
    teach(page, "free lunch", "spam")
    expect(bar(page, "spam")).to_contain_text("taught")
    model.drop()
    model.ingest(INBOX * 2)
    poll(page)
    expect(page.locator("#lessons li")).to_have_count(0)
    expect(bar(page, "spam")).not_to_contain_text("taught")


def test_clicks_and_open_lists_survive_the_writes_of_others(page, visit):
    def write_meanwhile():
        model.ingest([("free", "spam")])
        with page.expect_response("**/classify") as asked, page.expect_response("**/check"):
            poll(page)
        probability = asked.value.json()["probabilities"]["spam"]
        expect(bar(page, "spam")).to_have_css("--probability", str(probability))

    def click_slowly(target):
        target.hover()
        page.mouse.down()
        write_meanwhile()
        page.mouse.up()

    model = visit(INBOX * 9)
    type_text(page, "lunch free gardn")
    click_slowly(page.get_by_role("button", name="Replace gardn"))
    expect(text_box(page)).to_have_value("lunch free garden")
    click_slowly(bar(page, "ham"))
    expect(page.locator("#news")).to_have_text("Taught as ham.")
    page.get_by_label("To teach").press("Enter")
    click_slowly(page.locator("#label-choices button", has_text="spam"))
    expect(page.locator("#news")).to_have_text("Corrected to spam.")
    click_slowly(page.get_by_role("button", name="Undo"))
    expect(page.locator("#news")).to_contain_text("Undone")


@pytest.mark.parametrize("text", ["free at last", "zzz"])
def test_a_second_click_in_one_place_teaches_the_same_label(page, visit, text):
    page.set_viewport_size(PHONE)
    model = visit(INBOX)
    type_text(page, text)
    second = page.locator(".bar").nth(1)
    label = second.locator("bdi").inner_text()
    second.hover(position={"x": 100, "y": 4})
    place = second.bounding_box()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#verdict strong")).to_have_text(label)
    assert bar(page, label).bounding_box() == place
    with page.expect_response("**/labels"):
        page.mouse.down()
        page.mouse.up()
    expect(page.locator("#waiting")).to_be_empty()
    assert classes(model) == {"ham": 1, "spam": 1} | {label: 2}


def test_an_old_answer_is_dimmed_and_cannot_be_taught(page, visit, shared):
    shared[1].classifier("other").ingest([("free", "gratis"), ("prize", "award")])
    visit(INBOX)
    type_text(page, "free")
    for ask_again in [
        lambda: type_text(page, "lunch prize"),
        lambda: page.get_by_label("Classifier", exact=True).select_option("other"),
    ]:
        expect(bar(page, "spam")).to_be_enabled()
        release = hold(page, "classify")
        ask_again()
        expect(bar(page, "spam")).to_be_disabled()
        expect(page.locator("#bars")).to_have_css("opacity", "0.4")
        release()
        expect(page.locator("#bars")).to_have_css("opacity", "1")
    expect(bar(page, "award")).to_be_enabled()


PEOPLE = [
    ({"age": 45.5, "sex": "Male"}, "rich"),
    ({"age": 45.5, "sex": "Male"}, "poor"),
    *[({"age": 20.5, "sex": "Female"}, "poor")] * 5,
]


def test_the_prior_is_among_the_visible_reasons(page, visit):
    visit(PEOPLE, nbstore.Columns.stated(category=["sex"], number=["age"]))
    page.get_by_label("sex", exact=True).fill("Male")
    prior = page.locator("#features tr", has_text="prior")
    expect(prior).to_be_in_viewport(ratio=1)
    expect(prior.locator("mark")).to_have_text("poor")


def test_a_new_value_is_a_step_of_its_own_and_a_bad_number_is_explained(page, visit):
    model = visit(PEOPLE, nbstore.Columns.stated(category=["sex"], number=["age"]))
    age, sex = (page.get_by_label(name, exact=True) for name in ("age", "sex"))
    alert = page.locator("#failures")
    age.fill("forty")
    page.get_by_label("To teach").fill("rich")
    page.keyboard.press("Enter")
    expect(alert).to_contain_text("was stopped. Enter a number for age.")
    expect(alert.get_by_role("button")).to_have_text(["Dismiss"])
    expect(age).to_have_accessible_description(re.compile("“forty” is not a number"))

    age.fill("15,024")
    expect(alert).to_be_empty()
    expect(age).to_have_accessible_description(re.compile("“15,024” can be read in two ways"))
    press(page, "Use 15024")
    expect(age).to_have_value("15024")

    sex.fill("male")
    bar(page, "rich").click()
    expect(alert).to_contain_text("has not seen “male” for sex")
    assert classes(model) == {"poor": 6, "rich": 1}
    press(page, "Teach it with the new value")
    expect(bar(page, "rich")).to_contain_text("taught")
    assert model.categories() == {"sex": ["Female", "Male", "male"]}


def test_tags_are_marked_explained_and_taught_by_ticking(page, visit):
    records = [
        *[("bake the bread", ["baking", "bread"]), ("boil an egg", ["eggs"])] * 9,
        *((f"topic{number}", [f"rare {number}"]) for number in range(20)),
    ]
    model = visit(records, tags=True)
    before = classes(model)
    ticked, lessons = page.locator(".bar[aria-checked=true] bdi"), page.locator("#lessons .badge")
    type_text(page, "bake the bread")
    expect(page.locator(".bar")).to_have_count(8)
    expect(page.locator(".bar", has_text="given").locator("bdi")).to_have_text(["baking", "bread"])
    expect(ticked).to_have_text(["baking", "bread"])
    expect(page.locator("#legend mark")).to_have_text(["for baking", "for not baking"])
    expect(page.locator("#evidence .first").last).to_have_text("bread")

    page.get_by_label("To teach").fill("rare 19")
    page.locator("#label-choices button").click()
    press(page, "Why rare 19?")
    expect(page.locator("#legend mark")).to_have_text(["for rare 19", "for not rare 19"])
    bar(page, "baking").click()
    expect(ticked).to_have_text(["bread", "rare 19"])
    assert classes(model) == before
    page.route("**/ingest", lose_the_answer, times=1)
    press(page, "Teach these 2 labels")
    press(page, "Retry")
    expect(page.locator("#news")).to_have_text("Taught as bread, rare 19.")
    assert classes(model) == before | {"bread": 10, "rare 19": 2}

    for label in ("bread", "rare 19"):
        bar(page, label).click()
    press(page, "Teach that it has no labels")
    expect(lessons).to_have_text(["no labels"])
    assert (classes(model), model.describe()["records"]) == (before, len(records) + 1)

    press(page, "Undo")
    expect(ticked).to_have_text(["bread", "rare 19"])
    expect(page.locator("#waiting")).to_be_empty()
    press(page, "Undo")
    expect(lessons).to_have_count(0)
    assert (classes(model), model.describe()["records"]) == (before, len(records))


def test_a_classifier_with_tags_can_be_started(page, db, store):
    with Service(db) as service:
        page.goto(service.url)
        page.get_by_label("Name of a new classifier").fill("kitchen")
        page.get_by_label("several labels").check()
        press(page, "Start")
        type_text(page, "bake the bread")
        expect(page.locator("#teach-tags")).to_be_enabled()
        for label in ("baking", "bread"):
            page.get_by_label("To teach").fill(label)
            page.keyboard.press("Enter")
        press(page, "Teach these 2 labels")
        expect(page.locator("#verdict strong")).to_have_text("baking, bread")
    assert classes(store.classifier("kitchen")) == {"baking": 1, "bread": 1}


def test_suggestions_can_be_accepted_one_after_another_by_keyboard(page, visit):
    visit(INBOX)
    type_text(page, "gardn partty gardn gardeen")
    page.get_by_role("button", name="Replace gardn").first.focus()
    page.route("**/check", lambda route: None)  # the next need not wait for the service
    for word in ("partty", "gardn", "gardeen"):
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=f"Replace {word}")).to_be_focused()
    page.keyboard.press("Enter")
    expect(text_box(page)).to_have_value("garden party garden garden")
    expect(text_box(page)).to_be_focused()


@pytest.mark.parametrize("extractor", ["phrases", "bigrams", "words", "chars", "email"])
def test_words_are_coloured_by_their_evidence(page, visit, extractor):
    visit([("free prize 猫", "spam"), ("lunch at noon", "ham")] * 3, extractor=extractor)
    type_text(page, "😀 FREE 0 prize 1 lunch 2 猫")
    expect(page.locator("#evidence .first")).to_have_text(["FREE", "prize", "猫"])
    expect(page.locator("#evidence .second")).to_have_text(["lunch"])


@pytest.mark.parametrize("extractor", ["phrases", "chars"])
def test_the_words_share_out_all_of_the_evidence(page, visit, extractor):
    text = "Claim my  free prizes, cafe\u0301, 𠀀𠀁 हिन्दी! my prize, it’s “free”"
    # It then knows the features, but not the whole text, which belongs to no word.
    model = visit([*INBOX, (f"{text} again", "ham")], extractor=extractor)
    _, *terms = model.classify(text, explain=True).explanation.terms
    words = page.evaluate(
        'async ([text, terms]) => (await import("./page/evidence.js")).weigh(text, terms)',
        [text, [{"lead": abs(t.lead), "spans": [*map(list, t.spans)]} for t in terms]],
    )
    assert len(words) > 10
    assert sum(word["lead"] for word in words) == pytest.approx(sum(abs(t.lead) for t in terms))


def test_meaning_is_one_row(page, visit):
    visit([("my parcel is late", "delivery"), ("refund my bill", "billing")], extractor="meaning")
    type_text(page, "shipment still missing")
    names = page.locator("#features td:first-child")
    expect(names).to_have_text(["meaning", "how common the label is (prior)"])


def test_the_evidence_can_be_set_against_any_label(page, visit):
    others = [(f"apple {number}", f"other {number}") for number in range(9)]
    visit([("red apple", "apple")] * 9 + [("a green pear too", "pear"), *others])
    type_text(page, "pear red apple")
    expect(page.locator(".bar")).to_have_count(8)
    page.get_by_label("Compare with").select_option("pear")
    expect(page.locator("#legend mark")).to_have_text(["for apple", "for pear"])
    expect(page.locator("#evidence .second")).to_have_text(["pear"])
    expect(bar(page, "other 8")).to_have_count(0)
    page.get_by_label("Compare with").select_option("other 8")
    expect(page.locator("#legend mark")).to_have_text(["for apple", "for other 8"])
    expect(page.locator("#features")).not_to_contain_text("∞")


def test_attributes_are_filled_in_and_labels_may_be_numbers(page, visit):
    visit([({"sky": "wet", "heat": 9.5}, 1), ({"sky": "dry", "heat": 25.5}, 2)])
    expect(page.locator("#fields option")).to_have_text(["dry", "wet"])
    page.get_by_label("sky").fill("dry")
    expect(page.locator(".bar bdi")).to_have_text(["2", "1"])
    expect(page.locator("#evidence .first")).to_have_text("dry")
    page.get_by_label("heat").fill("warm")
    expect(page.locator("#verdict")).to_contain_text("Enter a number for heat")
    expect(page.locator(".bar")).to_have_count(0)


def test_misspellings_are_marked_replaced_and_accepted(page, visit):
    visit(INBOX)
    type_text(page, "😀😀 the gardn partty, nbstore gardeen")
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "partty", "gardeen"])
    page.get_by_label("Mark every unknown word").check()
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "partty", "nbstore", "gardeen"])
    page.get_by_role("button", name="Replace partty with party").click()
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "nbstore", "gardeen"])
    page.get_by_role("button", name="Add word nbstore").click()
    expect(page.locator(".backdrop u")).to_have_text(["gardn", "gardeen"])
    page.get_by_role("button", name="Correct the clear cases").click()
    mended = "😀😀 the garden party, nbstore garden"
    expect(text_box(page)).to_have_value(mended)
    page.keyboard.press("ControlOrMeta+z")
    expect(text_box(page)).to_have_value("😀😀 the gardn party, nbstore gardeen")


def test_a_double_click_acts_once(page, visit, shared):
    model = visit(INBOX)
    lexicon, lessons = shared[1].lexicon(model.name), page.locator("#lessons li")
    for text in ("one", "two"):
        teach(page, text, "spam")
    undo = page.get_by_role("button", name="Undo").first
    slow_double_click(page, undo, lambda: expect(lessons).to_have_count(1))

    page.get_by_label("Mark every unknown word").check()
    type_text(page, "gardn gardin gardan nbstore kubectl")
    rows = page.locator("#misspellings li")
    expect(rows).to_have_count(5)
    suggestion = page.get_by_role("button", name="Replace gardn with garden")
    slow_double_click(page, suggestion, lambda: expect(rows).to_have_count(4))
    expect(text_box(page)).to_have_value("garden gardin gardan nbstore kubectl")

    add = page.get_by_role("button", name="Add word nbstore")
    slow_double_click(page, add, lambda: expect(rows).to_have_count(3))
    expect(page.locator("#added p")).to_have_text(["Added “nbstore”."])
    page.get_by_role("button", name="Take back the word nbstore").click()
    expect(rows).to_have_count(4)  # writes go in order, so any second one has been made by now
    assert lexicon.describe()["added"] == 3
    assert classes(model) == {"ham": 1, "spam": 2}


def test_typing_goes_on_while_a_lesson_is_saved(page, visit):
    model = visit(INBOX)
    release, label = hold(page, "ingest"), page.get_by_label("To teach")
    type_text(page, "free")
    label.fill("spam")
    page.keyboard.press("Enter")
    page.keyboard.type("ha")
    text_box(page).click()
    page.keyboard.type(" lun")
    expect(page.locator("#waiting")).to_contain_text("Teaching “free” as spam")
    release()
    expect(page.locator("#about")).to_contain_text("3 records")
    page.keyboard.type("ch")
    expect(page.locator("#waiting")).to_be_empty()
    expect(text_box(page)).to_have_value("free lunch")
    expect(label).to_have_value("ha")
    assert classes(model) == {"ham": 1, "spam": 2}


def test_english_is_offered_beside_a_lexicon_and_loads_while_you_type(page, visit):
    visit(INBOX)
    release, english = hold(page, "words/english"), page.get_by_role("button", name="English")
    page.get_by_label("Mark every unknown word").check()
    english.click()
    text_box(page).click()
    page.keyboard.type("the weathr")
    expect(page.locator(".backdrop u")).to_have_text(["weathr"])
    expect(page.locator("#waiting")).to_contain_text("Loading the English list")
    with page.expect_response("**/words/english", timeout=120_000) as loading:
        release()
    assert loading.value.json()["added"] > 90_000
    expect(english).to_be_hidden()
    page.keyboard.type(" today")
    expect(text_box(page)).to_have_value("the weathr today")
    expect(page.get_by_role("button", name="Replace weathr with weather")).to_be_visible()


def test_a_failed_lesson_stays_until_it_is_retried_or_dismissed(page, postgres):
    with Postgres() as server, nbstore.connect(db := server.create_database()) as store:
        store.classifier().ingest(INBOX)
        with Service(db) as service:
            page.goto(service.url)
            expect(text_box(page)).to_be_visible()
            server.stop()
            for text in ("free gift", "free money"):
                type_text(page, text)
                page.get_by_label("To teach").fill("spam")
                page.keyboard.press("Enter")
            failures = page.locator("#failures p")
            expect(failures).to_have_text([re.compile("“free gift”"), re.compile("“free money”")])
            type_text(page, "lunch")
            expect(page.locator("#verdict")).to_contain_text("The database")

            server.start()
            expect(page.locator("#verdict strong")).to_have_text("ham")
            expect(failures).to_have_count(2)
            page.get_by_role("button", name="Dismiss").last.click()
            page.get_by_role("button", name="Retry").click()
            expect(page.locator("#lessons p")).to_have_text(["spam free gift"])
            expect(failures).to_have_count(0)
        with nbstore.connect(db) as again:
            assert classes(again.classifier()) == {"ham": 1, "spam": 2}


def test_every_lesson_can_be_undone_even_after_a_reload(page, visit):
    model = visit(INBOX)
    before = state_of(model)
    for number in range(5):
        teach(page, f"lesson {number}", "ham")
    teach(page, "free prize", "spam")
    page.reload()
    teach(page, "free prize ", "ham")
    assert classes(model) == {"ham": 7, "spam": 1}

    undo, lessons = page.get_by_role("button", name="Undo"), page.locator("#lessons p")
    undo.first.click()
    expect(lessons.first).to_have_text("spam free prize")
    assert classes(model) == {"ham": 6, "spam": 2}
    for left in reversed(range(6)):
        undo.last.click()
        expect(lessons).to_have_count(left)
    assert state_of(model) == before


def state_of(model):
    return model.describe(), model.classify("free prize lunch lesson", explain=True)


def test_a_new_label_is_a_step_of_its_own(page, visit):
    labels = ["lost_or_stolen_card", "lost_or_stolen_phone", *(f"other_{n}" for n in range(75))]
    model = visit([(f"about {label}", label) for label in labels])
    type_text(page, "someone took my card")
    choices = page.locator("#label-choices button")
    for typed, offered in [
        ("stolen", labels[:2]),
        ("Lost phone", labels[1:2]),
        ("lost_or_stolne_card", labels[:1]),
        ("zebra", []),
    ]:
        page.get_by_label("To teach").fill(typed)
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        expect(page.locator("#label-hint")).to_contain_text(f"There is no label “{typed}”")
        expect(choices).to_have_text(offered)
    page.get_by_label("To teach").fill("stolen")
    choices.first.click()
    expect(page.locator("#news")).to_have_text("Taught as lost_or_stolen_card.")
    assert classes(model) == dict.fromkeys(labels, 1) | {"lost_or_stolen_card": 2}
    teach_new_label(page, "stolen")
    assert classes(model) == dict.fromkeys([*labels, "stolen"], 1)


def test_words_that_were_passed_over_are_not_called_known(page, visit):
    visit(INBOX)
    type_text(page, "the Zxqvw garden 花园派对")
    expect(page.locator("#spelling-news")).to_contain_text("passed over")
    expect(page.locator("#spelling-news")).not_to_contain_text("known")


def test_values_that_cannot_be_used_are_marked_where_they_were_typed(page, visit):
    rest = {f"more {number}": "a fairly long category" for number in range(12)}
    page.set_viewport_size(PHONE)
    people = [("Male", 30.5, "a"), ("Female", 50.5, "b")] * 2
    kinds = nbstore.Columns.stated(category=["sex", *rest], number=["age", "pay"])
    visit([({"age": n, "pay": n, "sex": s, **rest}, label) for s, n, label in people], kinds)
    age, pay, sex = (page.get_by_label(name, exact=True) for name in ("age", "pay", "sex"))
    pay.fill("40")
    age.fill("abc")
    expect(age).to_have_accessible_description(re.compile("“abc” is not a number"))
    expect(page.locator("[aria-invalid=true]")).to_have_count(1)
    expect(page.locator("#fields .wrong", has_text="abc")).to_be_in_viewport(ratio=1)
    age.fill("31")
    expect(page.locator("#verdict")).not_to_be_in_viewport()
    expect(page.locator("#short-verdict strong")).to_be_in_viewport()

    sex.fill("male")
    expect(sex).to_have_accessible_description(re.compile("Left out: .* “male”"))
    expect(page.locator("#evidence p").last).to_have_text("sex: male left out")
    expect(page.get_by_role("button", name="Use Male")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Use Male").click()
    expect(page.locator("#evidence .first").last).to_have_text("Male")
    expect(page.locator("[aria-invalid=true]")).to_have_count(0)


def test_others_writes_are_seen_and_the_choice_is_remembered(page, shared, visit):
    service, store = shared
    page.goto(service.url)
    page.get_by_label("Name of a new classifier").fill("shared")
    page.keyboard.press("Enter")
    page.keyboard.type("free prize")
    expect(page.locator("#verdict")).to_contain_text("learned nothing")
    for name in ("default", "shared"):
        store.classifier(name).ingest(INBOX)
    store.lexicon().add(["free", "prizes"])
    expect(page.locator("#verdict strong")).to_have_text("spam")
    expect(page.locator(".backdrop u")).to_have_text(["prize"])
    expect(text_box(page)).to_be_focused()
    page.reload()
    expect(page.get_by_label("Classifier", exact=True)).to_have_value("shared")


def test_every_misspelling_can_be_reached_and_a_replacement_undone(page, visit):
    visit(INBOX)
    text = " ".join(f"garde{letter}" for letter in "abcdefghijkl")
    type_text(page, text)
    page.get_by_role("button", name="Show all 12").click()
    page.get_by_role("button", name="Replace gardel with garden").click()
    expect(text_box(page)).to_have_value(text.replace("gardel", "garden"))
    page.keyboard.press("ControlOrMeta+z")
    expect(text_box(page)).to_have_value(text)


BROKEN_OR_CUT = """() => {
    const faults = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node; (node = texts.nextNode()); ) {
        const holder = node.parentElement.closest("button, p, label, td");
        for (const { 0: word, index } of node.data.matchAll(/[a-z]+/gi)) {
            const range = new Range();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            const boxes = range.getClientRects();
            const isCut = holder && boxes[0]?.right > holder.getBoundingClientRect().right + 1;
            if (boxes.length > 1 || isCut) faults.push(word);
        }
    }
    const cut = [...document.querySelectorAll("input")].filter(i => i.scrollWidth > i.clientWidth);
    return [...faults, ...cut.map((input) => input.value)];
}"""


def test_long_labels_and_values_are_whole_at_any_width(page, visit):
    long, value = "balance_not_updated_after_cheque_or_cash_deposit", "Outlying-US(Guam-USVI-etc)"
    short = dict.fromkeys("abcdef", "x")
    others = {"native-country": "Peru", **short}, "transaction_charged_twice"
    visit([({"native-country": value, **short}, long), others])
    page.get_by_label("native-country").fill(value)
    bar(page, long).click()
    expect(bar(page, long)).to_contain_text("taught")
    page.get_by_label("To teach").fill("e")
    for width in (1280, 820, 320):
        page.set_viewport_size({"width": width, "height": 640})
        assert page.evaluate(BROKEN_OR_CUT) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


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


def test_it_works_under_a_proxys_prefix(page, shared, visit):
    service, store = shared
    store.lexicon().add(["garden"])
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
        expect(page.locator("#sign-in")).to_contain_text("token is wrong")
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        type_text(page, "free")
        expect(bar(page, "spam")).to_be_disabled()
        expect(page.get_by_role("button", name="Teach")).to_be_hidden()
    assert all(url.startswith(service.url) and "sesame" not in url for url in urls)
