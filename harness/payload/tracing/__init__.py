"""What every framework's tracer shares."""
