"""What is assumed: the likelihood, the priors, and what the user knows."""
