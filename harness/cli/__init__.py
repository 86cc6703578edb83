"""The commands: arguments in, exit code out.

A command imports the code that does its work only when it runs, so that help and completion are quick.
"""
