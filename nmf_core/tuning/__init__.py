"""Choosing settings by what matters: scores for any factorisation, baselines, and a search over a grid."""
