"""The dtypes whose C++ types have another name. The harness reads this too, with no NumPy."""

CPP_DTYPES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "complex<float>": "complex64",
    "complex<double>": "complex128",
}
