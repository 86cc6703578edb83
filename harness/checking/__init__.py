"""The parts of `check` that need no engine: what a script needs, and what its run means."""
