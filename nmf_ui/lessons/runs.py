"""Runs that a lesson shows and can also open on the Fit page. Both come from one link, so they cannot differ."""

import nmf_core as nmf
from nmf_ui.lessons import Link
from nmf_ui.state import address


def started(link: Link) -> nmf.Run:
    outcome = address.follow(link)
    if outcome.notices:
        raise ValueError(f"A link cannot hold {link}: {outcome.notices}")
    return outcome.setup.start()
