"""The published page, and the files beside it."""
