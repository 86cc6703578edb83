"""`check`: run a user's script with no card, and say which of its operators fall back."""
