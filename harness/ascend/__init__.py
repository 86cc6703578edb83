"""The Ascend cards and driver of this host."""
