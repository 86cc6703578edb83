"""Runs stages: their keys, the cache, logs, deadlines, and who runs when."""
