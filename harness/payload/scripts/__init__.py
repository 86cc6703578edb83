"""Programs that a sandbox runs as single files, without the rest of the payload."""
