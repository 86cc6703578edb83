"""`advise`: choose the versions for a chip, and say how to install them."""
