"""`diagnose`: read logs and bug reports, and name the likely causes."""
