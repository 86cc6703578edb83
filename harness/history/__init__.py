"""Results over time: what changed, what still stands, and results from many hosts."""
