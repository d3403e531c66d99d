"""A seeded random walk through the app in a real browser, with the mishaps of real use."""

import random
import re
from collections import Counter
from pathlib import Path

from playwright.sync_api import Error as Missed

from benchmarks.serving import Tab
from nmf_ui.lessons import SHELVES
from nmf_ui.places import PAGES
from tests.browser import layout
from tests.browser.inputs import write_spectra
from tests.browser.relay import Relay
from tests.browser.walk import actions, checks

_SURVEY, _STOPWATCH = ((Path(__file__).parent / name).read_text() for name in ("survey.js", "stopwatch.js"))
#: Choices of view, which nothing but their own control may change.
_LASTING = {
    "Level",
    "Ambiguity band",
    "Subtract the estimate",
    "Largest first",
    "Invert for print",
    "Full speed",
    "Chart the distance from a minimum",
}
_USUAL_PAGES = (*PAGES, "fit", "fit", "data", "uncertainty", "compare")
_RESTART_EVERY = 250  # actions, which also keeps a tab's history below its limit
_REACH = 3000  # milliseconds to reach a control, which a run that has just ended may have taken away


class Walk:
    """
    Attributes:
        used: how often each control or mishap came up, by (page, label).
        flaws: what was seen cut off or covered.
        waits: for each action, the longest time in seconds that the tab did not answer.
    """

    def __init__(self, browser, server, folder, seed, pages=_USUAL_PAGES, **screen):
        self.pages = pages
        self.server, self.relay, self.folder, self.random = server, Relay(server), folder, random.Random(seed)
        self.uploads, self.references, self.errors, self.amounts = actions.write_files(folder)
        (subfolder := folder / "day1").mkdir()
        for name in "abc":
            write_spectra(subfolder / f"{name}.csv")
        self.subfolder, self.is_hasty = subfolder, False
        self.used, self.waits, self.trail, self.missed = Counter(), [], [], 0
        self.tab = Tab(browser, "about:blank", **screen)
        self.tab.context.add_init_script(_STOPWATCH)
        self.tabs, self._exported, self.flaws = [], set(), set()
        self._adopt(self.tab, finished={}, lasting={})
        self.tab.page.goto(f"{self.relay.url}/bases?data=mixtures&data_features=80&max_iter=120")

    def _adopt(self, tab, finished, lasting):
        def note(message):
            if message.type == "error" and not self.is_cut_off:
                tab.errors.append(message.text)

        tab.finished, tab.lasting, self.is_cut_off = finished, lasting, False
        tab.page.on("console", note)
        self.tabs.append(tab)

    def run(self, count):
        seen = self._look()
        for number in range(1, count + 1):
            before = checks.address(self.tab)
            if number % _RESTART_EVERY == min(count * 2 // 3, _RESTART_EVERY - 1):
                self._note(before[0], "restart")
                seen = self._restart(before)
            elif (chance := self.random.random()) < 0.2:
                mishaps = {
                    self._navigate: 14,
                    self._reload: 2,
                    self._duplicate: 1,
                    self._switch: 1,
                    self._cut: 1,
                    self._back: 1,
                }
                [mishap] = self.random.choices(list(mishaps), list(mishaps.values()))
                self._note(before[0], mishap.__name__[1:])
                expected = mishap() or before
                seen = self._look()
                assert checks.address(self.tab)[1:] == expected[1:], "the experiment changed by itself"
            elif chance < 0.24 and before[0] not in SHELVES:
                seen = self._revisit(before[0])
            else:
                seen = self._handle(before[0], seen, taps=self.random.choice([2, 3]) if chance > 0.88 else 1)
            self._check(seen, moved=checks.address(self.tab)[2] != before[2] or chance < 0.2)

    def _note(self, page, label):
        self.used[page, re.sub(r"\d+", "N", label)] += 1
        self.trail.append(f"{page}: {label}")

    def _look(self):
        """Let the page settle, open what is folded, and survey it."""
        self.tab.page.mouse.move(0, 0)  # a tooltip under the pointer would cover the next control
        tab = self.tab.settle()
        waited = tab.page.evaluate(
            "() => { const longest = waited; waited = { browser: 0, server: 0 }; return longest }"
        )
        self.waits.append((max(waited.values()) / 1000, waited, self.trail[-1:]))
        if folded := tab.page.locator("details:not([open], [data-collapsed=true] *) > summary").element_handles():
            for summary in folded:
                summary.click()
            tab.page.wait_for_timeout(600)
            tab.settle()
        return tab.page.evaluate(_SURVEY)

    def _handle(self, page, seen, taps):
        """Use a control, favouring those used least. Several taps follow each other without a wait."""
        usable = [control for control in seen["controls"] if control["isEnabled"]]
        if not usable:
            return seen
        kinds = Counter(control["label"] for control in usable)
        weights = [
            (4 if c["kind"] == "button" else 1)
            / kinds[c["label"]]
            / (1 + self.used[page, re.sub(r"\d+", "N", c["label"])]) ** 0.7
            for c in usable
        ]
        wanted = None
        for left, control in zip(range(taps - 1, -1, -1), self.random.choices(usable, weights, k=taps), strict=True):
            self._note(page, control["label"])
            self.tab.lasting.pop(control["label"], None)
            self.is_hasty = left > 0
            self.tab.page.set_default_timeout(_REACH if taps == 1 else _REACH / 4)
            try:
                element = self.tab.page.locator(f"[data-walk='{control['place']}']")
                wanted = getattr(actions, control["kind"])(self, element, control)
            except Missed, IndexError:
                wanted, self.missed = None, self.missed + (taps == 1)
            self.tab.page.set_default_timeout(self.tab.patience * 1000)
        if taps > 1:  # send whatever is still typed, and close what is still open
            self.tab.page.evaluate("document.activeElement.blur()")
            self.tab.page.wait_for_timeout(300)
        self.tab.page.keyboard.press("Escape")
        seen = self._look()
        if taps > 1 and checks.address(self.tab)[0] != page:  # a later tap may have landed on the next page
            self.tab.lasting.clear()
        now = [c.get("value") for c in seen["controls"] if c["label"] == control["label"]]
        is_refused = re.search("need a rank of at least|known spectra (do|have)", seen["text"])
        assert taps > 1 or wanted is None or is_refused or now in ([wanted], []), f"{wanted} was asked for, not {now}"
        return seen

    def _navigate(self):
        self.tab.go(self.random.choice(self.pages).title())

    def _reload(self):
        self.tab.page.reload()

    def _back(self):
        if self.tab.page.evaluate(
            "navigation.canGoBack && navigation.entries()[navigation.currentEntry.index - 1].sameDocument"
        ):
            self.tab.page.evaluate("history.back()")
            self.tab.page.wait_for_timeout(300)

    def _duplicate(self):
        if len(self.tabs) > 1:
            other = next(tab for tab in self.tabs if tab is not self.tab)
            self.tabs.remove(other)
            other.page.close()
        original, self.tab = self.tab, Tab(None, self.tab.page.url, beside=self.tab)
        original.left_at = checks.address(original)
        self._adopt(self.tab, dict(original.finished), dict(original.lasting))

    def _switch(self):
        self.tab.left_at = checks.address(self.tab)
        self.tab = self.tabs[self.tabs.index(self.tab) - 1]
        self.tab.page.bring_to_front()
        self.tab.page.evaluate("waited = { browser: 0, server: 0 }")  # what it waited for behind the other tab
        return self.tab.left_at

    def _cut(self):
        self.is_cut_off = True
        with self.relay.cut():
            self.tab.page.wait_for_timeout(self.random.choice([300, 1500, 4000]))
        for tab in self.tabs:
            tab.settle()
        self.is_cut_off = False

    def _restart(self, before):
        self.is_cut_off = True
        for other in [tab for tab in self.tabs if tab is not self.tab]:
            self.tabs.remove(other)
            other.page.close()
        self.server.restart()
        self.tab.see("The server has been restarted")
        self.tab.finished, self.tab.lasting = {}, {}
        seen, self.is_cut_off = self._look(), False
        self.waits.pop()  # a server that has just started is still loading its libraries
        if before[1]["data"] != "own":
            assert checks.address(self.tab)[1] == {
                name: value for name, value in before[1].items() if name not in ("known", "amounts")
            }
        return seen

    def _revisit(self, page):
        self._note(page, "History")
        number = self.random.choice(list(checks.history(self.tab)))
        self.tab.click("History")
        self.tab.page.locator(".st-key-history").get_by_text(re.compile(f"^#{number} ")).click()
        self.tab.page.keyboard.press("Escape")
        seen = self._look()
        assert checks.address(self.tab)[2] == number
        assert number not in self.tab.finished or self.tab.finished[number].startswith(seen["title"])
        return seen

    def _check(self, seen, moved):
        tab = self.tab
        assert not seen["exceptions"] + tab.errors + self.server.complaints
        assert "The computation failed" not in seen["text"]
        self.flaws |= {f"{checks.address(tab)[0]}, {fault}" for fault in layout.faults(tab)}
        for control in seen["controls"]:
            if control["label"] in _LASTING:
                assert tab.lasting.setdefault(control["label"], control["value"]) == control["value"], control
        page, query, number = checks.address(tab)
        if page in SHELVES:
            checks.lesson(tab, page, seen)
            return
        checks.controls_and_title(page, query, seen)
        steps = re.match(r"\w+ ([\d,]+), .* Finished", seen["status"])
        if steps:
            tab.finished[number] = f"{seen['title']} — finished at step {steps[1]}"
        if moved or steps:
            lines = checks.history(tab)
            for earlier, line in tab.finished.items():
                assert line in lines.get(earlier, ""), f"#{earlier} {line} is out of reach"
            tab.finished |= {
                n: own[1]
                for n, line in lines.items()
                if (own := re.match(r"#\d+ (.* — finished at step \d[\d,]*\d)", line))
            }
        views = [c.get("value") for c in seen["controls"] if c["label"] in ("Largest first", "Solution", "Level")]
        if (
            seen["canDownload"]
            and (state := str((page, query, seen["title"], seen["status"], views))) not in self._exported
        ):
            self._exported.add(state)
            self.used["any", "exports checked"] += 1
            checks.exports(tab, page, query, seen, self.folder)
