"""The probes, copied into the environment under test.

They need only the standard library, NumPy and the framework, import nothing from the harness, and
run on Python 3.7.
"""
