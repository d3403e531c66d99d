import pytest

from nmf_ui import lessons


@pytest.mark.parametrize("lesson", lessons.catalogue().values(), ids=lessons.catalogue())
def test_a_lesson_opens_cold_from_its_link(visit, lesson):
    tab = visit(f"/learn?lesson={lesson.name}")
    tab.page.get_by_role("heading", name=lesson.title).wait_for()
    tab.page.locator(".nmf-plot .main-svg").first.wait_for()
    assert tab.page.locator(".katex").count()
    assert not tab.page.locator(".katex-error").count()
    assert tab.page.locator(".katex-display").evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth + 3)")


def test_from_the_equations_to_a_lesson_and_on_to_the_next(visit):
    tab = visit("/fit")
    tab.click("Equations")
    tab.click("Open the lesson", "link")
    tab.see("After 0 steps")
    tab.page.locator(".nmf-scrub").get_by_role("button", name="Step").click()
    tab.see("After 1 step")
    tab.choose("2. The geometry")
    tab.see("Step 0: relative error")
    tab.page.wait_for_url("**/learn?lesson=geometry*")
    tab.click("Open this set-up")
    tab.see("This is the start")
    assert tab.page.get_by_label("Rank", exact=True).last.input_value() == "2"
