"""What the owner of a card does: test one cell on it, and send us the result."""
