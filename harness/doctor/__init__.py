"""`doctor`: check whether a host, or the host of a bug report, is set up correctly."""
