"""Lessons and experiments in a browser: links, typing, painting, keys and fingers."""

import io
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

from nmf_ui import lessons
from tests.browser import layout

LINKS = [f"/{page}?{each.kind}={name}" for page in lessons.SHELVES for name, each in lessons.catalogue(page).items()]
PHONE = {"width": 390, "height": 844, "touch": True}
SCREENS = [PHONE, {"width": 820, "height": 1180, "touch": True}, {}, {"width": 1920, "height": 1080}]


@pytest.mark.slow
@pytest.mark.parametrize("screen", SCREENS, ids=str)
def test_each_opens_cold_from_its_link_with_nothing_cut_off_or_covered(visit, server, screen):
    tab = visit("/data", **screen)
    for link in ["/fit", "/fit?data=indian_pines", *LINKS]:
        tab.context.clear_cookies()
        tab.page.goto(server.url + link)
        tab.page.locator(".nmf-plot .main-svg").first.wait_for()
        assert not layout.faults(tab.settle()), link
        assert not tab.page.locator(".katex-error").count()


@pytest.mark.slow
def test_from_the_equations_to_a_lesson_and_on_to_the_fit_page(visit):
    tab = visit("/fit")
    tab.click("Equations")
    tab.click("Open the lesson", "link")
    tab.see("After 0 steps")
    tab.page.locator(".nmf-scrub").get_by_role("button", name="Step").click()
    tab.see("After 1 step")
    tab.choose("5. Watching a sampler")
    tab.page.wait_for_url("**/learn?lesson=sampler*")
    tab.click("Open this set-up")
    tab.see("Step 300")
    tab.click("Swimmer", "link")
    tab.see("17 bases have a limb")


def test_play_straight_after_typing_plays_what_was_typed_and_a_reload_keeps_it(visit):
    tab = visit("/learn?lesson=kkt").settle()
    tab.type("W, row 1, column 1", "0", enter=False)
    tab.click("Play")
    tab.page.wait_for_function("+document.querySelector('.nmf-scrub input').value >= 15")
    tab.click("Pause")
    assert tab.plot("w").evaluate("p => p.data[1].text[0]") == "0"
    tab.type("V, row 2, column 2", "2.5")
    tab.settle().page.reload()
    for own in (tab, visit(tab.page.url)):  # the second is someone else, with the link
        assert [own.settle().field(label).input_value() for label in ("W, row 1, column 1", "V, row 2, column 2")] == [
            "0",
            "2.5",
        ]


@pytest.mark.parametrize("path", [pytest.param("/learn?lesson=kkt", marks=pytest.mark.slow), "/fit"])
def test_play_is_two_keys_away(visit, path):
    tab = visit(path).settle()
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.press("Enter")
    assert tab.page.evaluate("document.activeElement.innerText").endswith("Play")


def test_on_a_phone_the_sidebar_makes_way_for_what_was_chosen_in_it(visit):
    tab = visit("/data", **PHONE).settle()
    closed = tab.page.locator("[data-testid=stSidebar][data-collapsed=true]")
    tab.go("Learn")
    closed.wait_for(state="attached")
    tab.settle().page.get_by_test_id("stExpandSidebarButton").click()
    tab.choose("2. The geometry")
    closed.wait_for(state="attached")
    tab.see("points outside")


@pytest.mark.parametrize("query", ["method=gibbs", pytest.param("data=counts&method=gibbs", marks=pytest.mark.slow)])
def test_on_a_phone_the_equations_show_whole(visit, query):
    tab = visit(f"/fit?{query}", **PHONE).settle()
    tab.click("Equations")
    tab.see("Open the lesson")
    assert tab.page.get_by_test_id("stPopoverBody").evaluate("body => body.scrollHeight <= body.clientHeight")
    assert not layout.faults(tab)


def swipe(tab, start, end):
    send = tab.context.new_cdp_session(tab.page).send
    for step in range(9):
        x, y = (a + (b - a) * step / 8 for a, b in zip(start, end, strict=True))
        send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": [{"x": x, "y": y}]},
        )
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    tab.page.wait_for_timeout(400)


@pytest.mark.slow
def test_a_finger_scrolls_over_a_chart_and_paints_on_the_picture(visit):
    tab, scrolled = (
        visit("/fit?data=raman", **PHONE).settle(),
        "document.querySelector('[data-testid=stMain]').scrollTop",
    )
    start, end = tab.point("sample", 0.7, 0.9), tab.point("sample", 0.6, 0.1)
    limits, before = tab.plot("sample").evaluate("p => p.layout.xaxis.range"), tab.page.evaluate(scrolled)
    swipe(tab, start, end)
    assert tab.page.evaluate(scrolled) > before + 50
    assert tab.plot("sample").evaluate("p => p.layout.xaxis.range") == limits

    tab = visit("/experiments?experiment=repair&with_hidden=none", **PHONE)
    tab.see("Nothing is damaged yet")
    start, end, before = tab.point("damaged", 0.3, 0.8), tab.point("damaged", 0.6, 0.3), tab.page.evaluate(scrolled)
    swipe(tab, start, end)
    assert tab.page.evaluate(scrolled) == before
    tab.see("On the damaged pixels")
    tab.page.wait_for_url("**with_paint=**")
    tab.click("Wipe off")
    tab.see("Nothing is damaged yet")


def test_a_chart_survives_a_moment_with_no_room(visit):
    tab = visit("/fit?data=raman", **PHONE).settle()
    for style in ("width: 30px", "width: 100px; height: 60px", ""):
        tab.page.locator(".nmf-plot").evaluate_all("(all, style) => all.forEach(p => (p.style = style))", style)
        tab.page.wait_for_timeout(400)
    assert not tab.errors


def test_a_mouse_paints_too(visit):
    tab = visit("/experiments?experiment=repair&with_hidden=none").settle()
    tab.drag("damaged", (0.3, 0.7), (0.7, 0.7))
    tab.see("On the damaged pixels")


@pytest.mark.slow
def test_a_chart_and_a_gallery_save_with_their_labels(visit):
    tab = visit("/fit?max_iter=20")
    tab.click("Play")
    tab.see("Finished")

    def saved(name, kind):
        tab.plot(name).get_by_label("Save or zoom").click()
        with tab.page.expect_download() as download:
            tab.plot(name).get_by_text(f"Save as {kind}").click()
        return Path(download.value.path()).read_bytes()

    for name, labels in (
        ("objective", ["Objective", "Step", "‖V − WH‖²"]),
        ("bases", ["The weights of Face", " 24: "]),
    ):
        words = "".join(ElementTree.fromstring(saved(name, "SVG")).itertext())
        assert all(label in words for label in labels)
        assert Image.open(io.BytesIO(saved(name, "PNG"))).width == 3200
    assert Image.open(io.BytesIO(tab.settle().download("The bases as they form"))).n_frames == 21
