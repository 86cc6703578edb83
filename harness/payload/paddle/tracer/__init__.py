"""Follow a script on CPU Paddle."""
