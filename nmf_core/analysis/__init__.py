"""What can be learned from runs: posteriors, ambiguity, residuals, the rank."""
