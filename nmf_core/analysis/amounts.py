"""Weights in the user's units: calibrated by known amounts, as multiples of a held reference, or as fractions."""

import numpy as np

from nmf_core.dataset import Array, Dataset
from nmf_core.model import Model
from nmf_core.model.problem import Problem

AFTER_NORMALISING = "relative, after normalising"


def units(data: Dataset, model: Model, rank: int) -> list[str | None]:
    """For each component, what its amounts are, or None if it has none."""
    if model.knowledge.closure:
        return ["fraction"] * rank
    is_normalised = any(step["step"] == "normalise" for step in data.preparation)
    of_held, calibrated = (
        AFTER_NORMALISING if is_normalised else "multiples of its reference",
        model.knowledge.calibrated(rank),
    )
    return ["units of the known amounts" if calibrated[k] else of_held if k < model.held else None for k in range(rank)]


def amounts(problem: Problem, weights: Array) -> Array | None:
    """(samples, rank) from working ``weights`` of unit bases. A column is NaN where amounts are not defined."""
    scales, knowledge = problem.amount_scales(weights), problem.model.knowledge
    if np.isnan(scales).all():
        return None
    values = problem.samples_out(weights).T * scales
    is_known = np.zeros(values.shape, bool) if knowledge.amounts is None else ~np.isnan(knowledge.amounts)
    # An optimiser's result meets both of these already. A mean of draws does so only nearly.
    if knowledge.amounts is not None:
        values[is_known] = knowledge.amounts[is_known]
    if knowledge.closure:
        given, rest = (np.sum(values, axis=1, where=mask, keepdims=True) for mask in (is_known, ~is_known))
        values = np.where(is_known, values, values * np.maximum(1 - given, 0) / np.where(rest > 0, rest, 1))
    without = problem.blank_samples if knowledge.closure else problem.unmeasured_samples
    values[without] = np.where(is_known[without], values[without], np.nan)
    return values
