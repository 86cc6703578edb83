"""The commands: one module each, with `configure` and `execute`."""
