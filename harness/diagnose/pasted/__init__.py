"""Readers for the formats that people paste into a bug report. Each one returns clues."""
