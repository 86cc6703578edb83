"""Where stages run: Docker containers, or virtual environments on this host."""
