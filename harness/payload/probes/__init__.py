"""The programs that a sandbox can be asked to run. Each has `run(request, options)`."""
