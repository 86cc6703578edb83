// Calls to CANN's aclnn operators. They are looked up by name, so the build needs none of their headers.
#pragma once

#include <acl/acl.h>
#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace aclnn {

using Shape = std::vector<int64_t>;
using Handle = std::shared_ptr<void>;  // An aclTensor or an aclScalar.

template <typename Result, typename... Arguments>
Result Call(const std::string& name, Arguments... arguments) {
  static void* library = dlopen("libopapi.so", RTLD_LAZY);
  void* function = library ? dlsym(library, name.c_str()) : nullptr;
  if (!function) throw std::runtime_error("this CANN has no " + name);
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// A contiguous tensor. With `transpose`, its last two dimensions are swapped.
inline Handle Tensor(const void* data, Shape shape, aclDataType type, bool transpose = false) {
  Shape strides(shape.size());
  int64_t count = 1;
  for (size_t i = shape.size(); i-- > 0; count *= shape[i]) strides[i] = count;
  if (transpose && shape.size() > 1) {
    std::swap(shape.end()[-1], shape.end()[-2]);
    std::swap(strides.end()[-1], strides.end()[-2]);
  }
  void* made = Call<void*>("aclCreateTensor", shape.data(), uint64_t{shape.size()}, type,
                           strides.data(), int64_t{0}, ACL_FORMAT_ND, &count, uint64_t{1}, data);
  return {made, [](void* own) { Call<int>("aclDestroyTensor", own); }};
}

inline Handle Scalar(float value) {
  void* made = Call<void*>("aclCreateScalar", &value, ACL_FLOAT);
  return {made, [](void* own) { Call<int>("aclDestroyScalar", own); }};
}

inline void* Plain(const Handle& handle) { return handle.get(); }

template <typename Number>
Number Plain(Number number) {
  return number;
}

// The first half of an operator checks the arguments, and the second half does the work.
template <typename... Arguments>
void Run(const std::string& name, aclrtStream stream, const Arguments&... arguments) {
  uint64_t size = 0;
  void *executor = nullptr, *workspace = nullptr;
  int code = Call<int>(name + "GetWorkspaceSize", Plain(arguments)..., &size, &executor);
  if (!code && size) code = aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST);
  if (!code) code = Call<int>(name, workspace, size, executor, stream);
  if (workspace) {
    aclrtSynchronizeStream(stream);
    aclrtFree(workspace);
  }
  if (code) throw std::runtime_error(name + " returned " + std::to_string(code));
}

}  // namespace aclnn
