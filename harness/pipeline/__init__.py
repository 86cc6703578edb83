"""Take cells through their stages, and run, merge and publish a matrix. It needs no command line."""
