"""Bayesian NMF by Gibbs sampling: its conditionals, moves, stored draws and diagnostics."""
