"""Stages: work keyed by the content of what it uses, and done once."""
