"""All that is particular to Paddle."""
