"""A cell's stages. Each takes the cell and the earlier findings, and returns frozen values."""
