import pandas  # noqa: F401  (Plotly's check of a figure would find it half imported by the engine's thread)
import pytest
from streamlit.testing.v1 import AppTest

from nmf_ui import engine, places
from nmf_ui.runtime.session import REGISTRY
from nmf_ui.state.studies import Race


class App:
    """The app under AppTest, with the visitor behind it."""

    def __init__(self, page, **query):
        engine.wait()
        self.test = AppTest.from_string("from nmf_ui import shell; shell.main()", default_timeout=60)
        self.test.query_params.update(query)
        self.test.run()
        self.go(page)

    @property
    def visitor(self):
        return self.test.session_state.seat.visitor

    @property
    def data(self):
        return self.visitor.setup.data

    @property
    def result(self):
        return self.visitor.player.result

    @property
    def link(self):
        """The address without the tab."""
        query = {name: value if isinstance(value, str) else value[0] for name, value in self.test.query_params.items()}
        return {name: value for name, value in query.items() if name != "tab"}

    def run(self):
        """Draw the page, and again once a slow change is ready, as the browser would have it."""
        assert not self.test.run().exception
        if pending := self.visitor.pending:
            assert pending.job.wait(60)
            return self.run()
        return self

    def go(self, page):
        self.test.switch_page(str(places.page(page)))
        return self.run()

    def widget(self, kind, label):
        return next(widget for widget in self.test.get(kind) if widget.label.startswith(label))

    def click(self, label):
        self.widget("button", label).click()
        return self.run()

    def set(self, kind, label, value):
        self.widget(kind, label).set_value(value)
        return self.run()

    def value(self, kind, label):
        return self.widget(kind, label).value

    def offers(self, label):
        return any(button.label.startswith(label) and not button.disabled for button in self.test.button)

    def prepare(self, step, **numbers):
        self.set("selectbox", "Prepare the data", step)
        for label, value in numbers.items():
            self.set("number_input", label, float(value))
        return self.click("Apply")

    def view(self, name, value):
        self.visitor.view[name] = value
        return self.run()

    def press(self, board, figure, **event):
        """A click, a key or a drag on a linked chart. Returns the board's answer."""
        answer = self.visitor.screen.answers[board]
        frame = answer({"subject": answer(None)["subject"], "figure": figure, **event})
        self.run()
        return frame

    def upload(self, *files, label="Your files"):
        return self.set(
            "file_uploader", label, [(name, content, "application/octet-stream") for name, content in files]
        )

    def settle(self):
        """Let all background work end, at full speed."""
        visitor = self.visitor
        for player in (visitor.entry.player, *(player for race in visitor.studies(Race) for player in race.players)):
            if player and player.playing:
                player.play(hurried=True)
        assert all(job.wait(60) for job in list(visitor.jobs()))
        return self.run()

    def fit(self):
        return self.go("fit").click("Play").settle()

    @property
    def text(self):
        kinds = ("markdown", "caption", "info", "success", "warning", "error")
        return (
            " ".join(element.value for kind in kinds for element in self.test.get(kind))
            .replace("\\", "")
            .replace("\u2060", "")
        )


@pytest.fixture
def app(monkeypatch):
    """Opens the app. Every figure that a page draws is checked against Plotly's schema."""
    import plotly.graph_objects as go

    from nmf_ui import board

    mount = board._mount

    def checked(key, frame, **layout):
        for figure in frame.get("figures", {}).values():
            go.Figure(figure)
            assert not any("dtick" in part for part in figure["layout"].values() if isinstance(part, dict))
        App.figures[key] = frame.get("figures")
        return mount(key, frame, **layout)

    App.figures = {}
    monkeypatch.setattr(board, "_mount", checked)
    yield App
    for seat in REGISTRY.seats():
        seat.visitor.clear()
