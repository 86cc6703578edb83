"""cann-matrix. Its interface is the command line and the files; these modules are internal."""

__version__ = "0.3.0"
__all__ = ["__version__"]
