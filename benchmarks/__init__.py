"""Measurements, side by side with peers. Run ``python -m benchmarks``; docs/benchmarks.md has the results."""
