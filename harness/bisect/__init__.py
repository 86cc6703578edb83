"""`bisect`: find the first bad commit or release of a cell."""
