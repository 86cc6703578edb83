// Index arithmetic shared by the forward kernels and their gradients.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "paddle/phi/capi/all.h"

using Context = phi::capi::DeviceContext;
using Tensor = phi::capi::DenseTensor;
using Shape = std::vector<int64_t>;

inline int64_t Count(const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) count *= size;
  return count;
}

// Where element `index` of a tensor shaped `full` lies in one that broadcasts to it.
inline int64_t Broadcast(int64_t index, const Shape& full, const Shape& part) {
  int64_t offset = 0, stride = 1;
  for (size_t back = 1; back <= part.size(); ++back) {
    const int64_t size = part[part.size() - back], full_size = full[full.size() - back];
    if (size != 1) offset += index % full_size * stride;
    stride *= size;
    index /= full_size;
  }
  return offset;
}

// The zeroed data of an output, or null when the caller does not want that output.
template <typename T>
T* Zeroed(const Context& context, Tensor* out) {
  if (out == nullptr || out->raw_data() == nullptr) return nullptr;
  T* data = context.Alloc<T>(out);
  std::fill_n(data, out->numel(), T(0));
  return data;
}

// Calls visit(x index, y index, out index) for each element of a broadcast result.
template <typename Visit>
void ForEachPair(const Shape& x, const Shape& y, const Shape& out, Visit visit) {
  for (int64_t i = 0, n = Count(out); i < n; ++i) {
    visit(Broadcast(i, out, x), Broadcast(i, out, y), i);
  }
}

// Calls visit(x index, y index, out index) for each term of a batched matrix product.
template <typename Visit>
void ForEachProduct(Shape x, Shape y, bool flip_x, bool flip_y, Visit visit) {
  if (x.size() == 1) x.insert(x.begin(), 1), flip_x = false;
  if (y.size() == 1) y.push_back(1), flip_y = false;
  const int64_t rows = x.end()[flip_x ? -1 : -2], inner = x.end()[flip_x ? -2 : -1];
  const int64_t columns = y.end()[flip_y ? -2 : -1];
  x.resize(x.size() - 2);
  y.resize(y.size() - 2);
  Shape batch(std::max(x.size(), y.size()), 1);
  for (const Shape& side : {x, y}) {
    for (size_t back = 1; back <= side.size(); ++back) {
      if (side[side.size() - back] != 1) batch[batch.size() - back] = side[side.size() - back];
    }
  }
  ForEachPair(x, y, batch, [&](int64_t bx, int64_t by, int64_t b) {
    for (int64_t i = 0; i < rows; ++i)
      for (int64_t k = 0; k < inner; ++k)
        for (int64_t j = 0; j < columns; ++j)
          visit(bx * rows * inner + (flip_x ? k * rows + i : i * inner + k),
                by * inner * columns + (flip_y ? j * inner + k : k * columns + j),
                (b * rows + i) * columns + j);
  });
}

#ifdef REFERENCE_TRAIN
#define REGISTER(name, kernel) \
  PD_BUILD_PHI_KERNEL(name, reference, ALL_LAYOUT, kernel, float, double) {}
#else
#define REGISTER(name, kernel) PD_BUILD_PHI_KERNEL(name, reference, ALL_LAYOUT, kernel, float) {}
#endif
