import pytest
from streamlit.testing.v1 import AppTest

from nmf_ui import engine, places, server
from nmf_ui.registry import REGISTRY


class App:
    """The app under AppTest, with the visitor behind it."""

    def __init__(self, page, **query):
        engine.wait()
        self.test = AppTest.from_file(server.SHELL, default_timeout=60)
        self.test.query_params.update(query)
        self.test.run()
        self.go(page)

    @property
    def visitor(self):
        return REGISTRY.visit(self.test.session_state.identity, "")[0]

    def run(self):
        assert not self.test.run().exception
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

    def view(self, name, value):
        self.visitor.view[name] = value
        return self.run()

    def upload(self, *files, label="Your files"):
        return self.set(
            "file_uploader", label, [(name, content, "application/octet-stream") for name, content in files]
        )

    def settle(self):
        """Let all background work end, at full speed."""
        visitor = self.visitor
        for player in (visitor.player, *visitor.race):
            if player.playing:
                player.hurry()
            assert player.job.wait(60)
        assert all(job.wait(60) for _, job in list(visitor.jobs.values()))
        return self.run()

    def fit(self):
        return self.go("fit").click("Play").settle()

    @property
    def text(self):
        kinds = ("markdown", "caption", "info", "success", "warning", "error")
        return " ".join(element.value for kind in kinds for element in self.test.get(kind)).replace("\\", "")


@pytest.fixture
def app(monkeypatch):
    """Opens the app. Every figure that a page draws is checked against Plotly's schema."""
    import plotly.graph_objects as go

    from nmf_ui import board

    mount = board._mount

    def checked(key, frame, **layout):
        for figure in frame.get("figures", {}).values():
            go.Figure(figure)
        App.figures[key] = frame.get("figures")
        return mount(key, frame, **layout)

    App.figures = {}
    monkeypatch.setattr(board, "_mount", checked)
    yield App
    REGISTRY.stop_all()
