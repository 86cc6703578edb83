"""The results record, and the ways to show it."""
