from tests.browser.walk.walker import Walk


def test_a_short_random_walk(browser, installed, tmp_path):
    """Other tests share the cores, so only a hang counts here. The long walk holds each wait to a second."""
    with installed() as server:
        walk = Walk(browser, server, tmp_path, seed=0)
        try:
            walk.run(30)
        finally:
            print(*walk.trail, sep="\n")
            walk.tab.context.close()
    assert max(wait[0] for wait in walk.waits) < 8
    assert walk.used["any", "exports checked"]
    assert walk.missed < 10
