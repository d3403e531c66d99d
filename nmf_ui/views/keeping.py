"""Keeping a run, and the table that compares kept ones."""

from typing import Any

import streamlit as st

from nmf_ui.controls import METHODS
from nmf_ui.kept import MOST_KEPT, Kept
from nmf_ui.player import Player
from nmf_ui.visitor import Visitor


def keep(visitor: Visitor, player: Player) -> None:
    """Set the player's run aside, unless it already is."""
    run = player.run
    if (
        run is None
        or player.busy
        or any(k.settings is run.settings and k.measures["Steps"] == run.steps for k in visitor.kept)
    ):
        return
    if len(visitor.kept) >= MOST_KEPT:
        visitor.messages.append(f"{MOST_KEPT} runs are kept already. Forget some on the Compare page first.")
        return
    visitor.view["kept so far"] = number = visitor.view.get("kept so far", 0) + 1
    visitor.kept.append(Kept.of(run, f"{number}. {METHODS[run.settings.method]}, rank {run.settings.rank}"))
    visitor.view["compared"] = [kept.name for kept in visitor.kept[-4:]]
    st.toast(f"Kept as run {number}, for the Compare page.")


def table_of(runs: list[Kept]) -> None:
    described = [run.described() for run in runs]
    table: dict[str, list[Any]] = {"Run": [run.name for run in runs]}
    table |= {
        name: [run.measures[name] for run in runs]
        for name in runs[0].measures
        if any(run.measures[name] is not None for run in runs)
    }
    table |= {
        name: [d[name] for d in described] for name in described[0] if len({d[name] for d in described} - {"–"}) > 1
    }
    formats = {
        name: st.column_config.NumberColumn(format="%d" if name == "Steps" else "%.3g") for name in runs[0].measures
    }
    st.dataframe(table, hide_index=True, column_config=formats)
