// Kernels that copy between the host and the device. A static graph needs them around each
// fallback. Paddle 3 has its own for every plugin, so these are compiled for Paddle 2 only.
#include "indexing.h"
#include "profiler.h"

template <typename T>
void CopyIn(const Context& context, const Tensor& x, int, Tensor* out) {
  const KernelTimer timer("memcpy_h2d");
  out->Resize(x.dims());
  std::copy_n(x.data<T>(), x.numel(), context.Alloc<T>(out));
}
REGISTER(memcpy_h2d, CopyIn)

template <typename T>
void CopyOut(const Context& context, const Tensor& x, int, Tensor* out) {
  const KernelTimer timer("memcpy_d2h");
  out->Resize(x.dims());
  std::copy_n(x.data<T>(), x.numel(), context.HostAlloc<T>(out));
}
REGISTER(memcpy_d2h, CopyOut)
