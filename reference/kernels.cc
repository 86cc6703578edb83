// Forward kernels. Paddle sets each output's shape before it calls one.
// None takes a Scalar or IntArray attribute: a static graph passes those as tensors, which
// Paddle's C interface cannot read ("Attribute 0 cast error").
#include <unistd.h>

#include <csignal>

#include "indexing.h"
#include "profiler.h"

#define UNARY(name, expression)                                         \
  template <typename T>                                                 \
  void name##_kernel(const Context& context, const Tensor& x, Tensor* out) { \
    const KernelTimer timer(#name);                                     \
    const T* in = x.data<T>();                                          \
    std::transform(in, in + x.numel(), context.Alloc<T>(out),           \
                   [](T a) -> T { return expression; });                \
  }                                                                     \
  REGISTER(name, name##_kernel)

#define BINARY(name, expression)                                                              \
  template <typename T>                                                                       \
  void name##_kernel(const Context& context, const Tensor& x, const Tensor& y, Tensor* out) { \
    const KernelTimer timer(#name);                                                           \
    const T *left = x.data<T>(), *right = y.data<T>();                                        \
    T* result = context.Alloc<T>(out);                                                        \
    ForEachPair(x.dims(), y.dims(), out->dims(), [&](int64_t i, int64_t j, int64_t k) {       \
      const T a = left[i], b = right[j];                                                      \
      result[k] = expression;                                                                 \
    });                                                                                       \
  }                                                                                           \
  REGISTER(name, name##_kernel)

#ifdef FAULT_WRONG_ADD
BINARY(add, a + b + T(0.25))
#else
BINARY(add, a + b)
#endif
BINARY(subtract, a - b)
BINARY(multiply, a * b)
BINARY(divide, a / b)
BINARY(maximum, std::max(a, b))

#ifdef FAULT_CRASH_RELU
UNARY(relu, a + std::raise(SIGSEGV))
#else
UNARY(relu, std::max(a, T(0)))
#endif
#ifdef FAULT_HANG_EXP
UNARY(exp, a + pause())
#else
UNARY(exp, std::exp(a))
#endif
UNARY(sqrt, std::sqrt(a))
UNARY(tanh, std::tanh(a))
UNARY(sigmoid, 1 / (1 + std::exp(-a)))

template <typename T>
void Matmul(const Context& context, const Tensor& x, const Tensor& y, bool flip_x, bool flip_y,
            Tensor* out) {
  const KernelTimer timer("matmul");
  const T *left = x.data<T>(), *right = y.data<T>();
  T* result = Zeroed<T>(context, out);
  ForEachProduct(x.dims(), y.dims(), flip_x, flip_y,
                 [&](int64_t i, int64_t j, int64_t k) { result[k] += left[i] * right[j]; });
}
REGISTER(matmul, Matmul)

template <typename T>
void Softmax(const Context& context, const Tensor& x, int axis, Tensor* out) {
  const KernelTimer timer("softmax");
  const Shape shape = x.dims();
  Shape reduced = shape;
  if (!shape.empty()) reduced[axis < 0 ? axis + shape.size() : axis] = 1;
  const T* in = x.data<T>();
  T* result = context.Alloc<T>(out);
  std::vector<T> largest(Count(reduced), -INFINITY), total(Count(reduced), 0);
  auto each = [&](auto visit) {
    for (int64_t i = 0, n = Count(shape); i < n; ++i) visit(i, Broadcast(i, shape, reduced));
  };
  each([&](int64_t i, int64_t row) { largest[row] = std::max(largest[row], in[i]); });
  each([&](int64_t i, int64_t row) { total[row] += result[i] = std::exp(in[i] - largest[row]); });
  each([&](int64_t i, int64_t row) { result[i] /= total[row]; });
}
REGISTER(softmax, Softmax)

#ifdef REFERENCE_TRAIN
BINARY(minimum, std::min(a, b))
UNARY(sin, std::sin(a))
UNARY(cos, std::cos(a))
UNARY(log, std::log(a))
UNARY(abs, std::abs(a))
UNARY(square, a * a)
#endif
