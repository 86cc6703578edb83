"""Read wheels without running them."""
