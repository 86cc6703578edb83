// Paddle sets each output's shape before it calls a kernel. Any other kernel falls back to the CPU.
#include "aclnn.h"
#include "paddle/phi/capi/all.h"

using Context = phi::capi::DeviceContext;
using Tensor = phi::capi::DenseTensor;

#ifdef WITH_BFLOAT16
#define FLOATS float, phi::dtype::float16, phi::dtype::bfloat16
#else
#define FLOATS float, phi::dtype::float16
#endif
#define REGISTER(name, kernel, ...) PD_BUILD_PHI_KERNEL(name, npu, ALL_LAYOUT, kernel, __VA_ARGS__) {}

namespace {

template <typename T>
constexpr aclDataType kType = std::is_same_v<T, float>                 ? ACL_FLOAT
                              : std::is_same_v<T, phi::dtype::float16> ? ACL_FLOAT16
                              : std::is_same_v<T, int64_t>             ? ACL_INT64
                                                                       : ACL_BF16;

template <typename T>
aclnn::Handle In(const Tensor& x, bool transpose = false) {
  return aclnn::Tensor(x.data<T>(), x.dims(), kType<T>, transpose);
}

template <typename T>
aclnn::Handle Out(const Context& context, Tensor* out) {
  return aclnn::Tensor(context.Alloc<T>(out), out->dims(), kType<T>);
}

}  // namespace

#define UNARY(name, function)                                                \
  template <typename T>                                                      \
  void name##_kernel(const Context& context, const Tensor& x, Tensor* out) { \
    aclnn::Run(function, context.stream(), In<T>(x), Out<T>(context, out));  \
  }                                                                          \
  REGISTER(name, name##_kernel, FLOATS)

UNARY(abs, "aclnnAbs")
UNARY(exp, "aclnnExp")
UNARY(log, "aclnnLog")
UNARY(relu, "aclnnRelu")
UNARY(sigmoid, "aclnnSigmoid")
UNARY(sqrt, "aclnnSqrt")
UNARY(tanh, "aclnnTanh")

// `...` are the operator's inputs, which are made from the kernel's inputs x and y.
#define BINARY(name, function, ...)                                                           \
  template <typename T>                                                                       \
  void name##_kernel(const Context& context, const Tensor& x, const Tensor& y, Tensor* out) { \
    aclnn::Run(function, context.stream(), __VA_ARGS__, Out<T>(context, out));                \
  }                                                                                           \
  REGISTER(name, name##_kernel, FLOATS)

BINARY(add, "aclnnAdd", In<T>(x), In<T>(y), aclnn::Scalar(1))
BINARY(subtract, "aclnnSub", In<T>(x), In<T>(y), aclnn::Scalar(1))
BINARY(multiply, "aclnnMul", In<T>(x), In<T>(y))
BINARY(divide, "aclnnDiv", In<T>(x), In<T>(y))
BINARY(maximum, "aclnnMaximum", In<T>(x), In<T>(y))

// For a gradient, x is the forward result and y is its gradient.
BINARY(relu_grad, "aclnnThresholdBackward", In<T>(y), In<T>(x), aclnn::Scalar(0))
BINARY(sigmoid_grad, "aclnnSigmoidBackward", In<T>(y), In<T>(x))
BINARY(tanh_grad, "aclnnTanhBackward", In<T>(y), In<T>(x))

template <typename T>
void Matmul(const Context& context, const Tensor& x, const Tensor& y, bool transpose_x,
            bool transpose_y, Tensor* out) {
  const int8_t may_use_float16 = 1;  // The 310P and the 910 cannot multiply in float32.
  aclnn::Run("aclnnMatmul", context.stream(), In<T>(x, transpose_x), In<T>(y, transpose_y),
             Out<T>(context, out), may_use_float16);
}
REGISTER(matmul, Matmul, FLOATS)

template <typename T>
void Softmax(const Context& context, const Tensor& x, int axis, Tensor* out) {
  aclnn::Run("aclnnSoftmax", context.stream(), In<T>(x), int64_t{axis}, Out<T>(context, out));
}
REGISTER(softmax, Softmax, FLOATS)
