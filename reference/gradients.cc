// Gradient kernels, compiled for the train profile only.
#include "indexing.h"
#include "profiler.h"

// `slope` is the derivative, written in terms of the forward result `y`.
#define UNARY_GRAD(name, slope)                                                                 \
  template <typename T>                                                                         \
  void name##_kernel(const Context& context, const Tensor& out, const Tensor& dout, Tensor* dx) { \
    const KernelTimer timer(#name);                                                             \
    const T* in = out.data<T>();                                                                \
    std::transform(in, in + out.numel(), dout.data<T>(), context.Alloc<T>(dx),                  \
                   [](T y, T d) -> T { return d * (slope); });                                  \
  }                                                                                             \
  REGISTER(name, name##_kernel)

UNARY_GRAD(relu_grad, y > 0)
UNARY_GRAD(exp_grad, y)
UNARY_GRAD(tanh_grad, 1 - y * y)
UNARY_GRAD(sigmoid_grad, y * (1 - y))
UNARY_GRAD(sqrt_grad, T(0.5) / y)

// For add and subtract Paddle keeps only the shapes of x and y, so only multiply may read them.
#define BINARY_GRAD(name, x_slope, y_slope)                                                        \
  template <typename T>                                                                            \
  void name##_kernel(const Context& context, const Tensor& x, const Tensor& y, const Tensor& dout, \
                     int, Tensor* dx, Tensor* dy) {                                                \
    const KernelTimer timer(#name);                                                                \
    /* Paddle may give dx the memory of dout, so copy that before zeroing. */                      \
    const std::vector<T> d(dout.data<T>(), dout.data<T>() + dout.numel());                         \
    T *left = Zeroed<T>(context, dx), *right = Zeroed<T>(context, dy);                             \
    ForEachPair(x.dims(), y.dims(), dout.dims(), [&](int64_t i, int64_t j, int64_t k) {            \
      if (left) left[i] += d[k] * (x_slope);                                                       \
      if (right) right[j] += d[k] * (y_slope);                                                     \
    });                                                                                            \
  }                                                                                                \
  REGISTER(name, name##_kernel)

BINARY_GRAD(add_grad, 1, 1)
BINARY_GRAD(subtract_grad, 1, -1)
BINARY_GRAD(multiply_grad, y.data<T>()[j], x.data<T>()[i])

template <typename T>
void MatmulGrad(const Context& context, const Tensor& x, const Tensor& y, const Tensor& dout,
                bool flip_x, bool flip_y, Tensor* dx, Tensor* dy) {
  const KernelTimer timer("matmul_grad");
  const T *a = x.data<T>(), *b = y.data<T>(), *d = dout.data<T>();
  T *left = Zeroed<T>(context, dx), *right = Zeroed<T>(context, dy);
  ForEachProduct(x.dims(), y.dims(), flip_x, flip_y, [&](int64_t i, int64_t j, int64_t k) {
    if (left) left[i] += d[k] * b[j];
    if (right) right[j] += d[k] * a[i];
  });
}
REGISTER(matmul_grad, MatmulGrad)
