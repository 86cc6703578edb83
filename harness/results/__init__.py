"""The record, the verdict, and results over time. Nothing here runs a stage."""
