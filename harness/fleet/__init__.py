"""Run cells on several hosts, over Dask distributed."""
