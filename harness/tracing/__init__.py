"""The recording runtime, which stands in for CANN where there is no card."""
