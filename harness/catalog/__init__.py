"""What is known about CANN releases and Ascend chips."""
