"""Will it work on this machine, and why did it fail?"""
