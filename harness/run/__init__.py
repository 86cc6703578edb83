"""Take each cell through its stages."""
