// One operator for the NPU, made of torch's own. torch-npu sends each of those to CANN.
#include <ATen/core/Tensor.h>
#include <ATen/ops/silu.h>
#include <Python.h>
#include <torch/library.h>
#include <torch_npu/csrc/core/npu/NPUGuard.h>

at::Tensor swiglu(const at::Tensor& gate, const at::Tensor& x) {
  TORCH_CHECK(gate.is_floating_point(), "swiglu takes floating-point tensors");
  const c10_npu::NPUGuard on_its_device(gate.device());
  return at::silu(gate).mul_(x);
}

TORCH_LIBRARY(example, library) { library.def("swiglu(Tensor gate, Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(example, PrivateUse1, library) { library.impl("swiglu", swiglu); }

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1, nullptr};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&module); }
