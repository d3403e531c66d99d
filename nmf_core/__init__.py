"""Non-negative matrix factorisation with error bars. Rows are samples: ``matrix ≈ weights @ bases``."""
