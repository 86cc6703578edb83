"""An example of a C++ extension for torch-npu. Copy this folder to start one of your own."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension
from torch_npu.utils.cpp_extension import NpuExtension

setup(
    name="example-ops",
    version="0.1.0",
    packages=["example_ops"],
    install_requires=["torch", "torch-npu"],
    ext_modules=[NpuExtension("example_ops._C", ["ops.cpp"], extra_compile_args=["-g0"])],
    cmdclass={"build_ext": BuildExtension},
)
