"""The host's way to the outside: proxies, indexes, mirrors and certificates."""
