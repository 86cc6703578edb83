// Puts each kernel of a Paddle plugin on the record, and gives its results true values.
//
// The plugin's kernel runs first, on the recording runtime, and what it did to its outputs is
// undone. The CPU's kernel then computes them. Device memory is host memory, so nothing is moved.
#include <dlfcn.h>
#include <fnmatch.h>

#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/dense_tensor.h"
#include "paddle/phi/core/kernel_context.h"
#include "paddle/phi/core/kernel_factory.h"

extern "C" {
#include "runtime.h"
}

namespace {

using phi::DataType;
using phi::DenseTensor;
using Context = phi::DeviceContext;
using Inputs = std::vector<const DenseTensor*>;
using AnyInputs = std::vector<const phi::TensorBase*>;  // Observe checks that they are dense.
using Outputs = std::vector<DenseTensor*>;

// These move or share memory, or need other processes, so the CPU's kernel would do something else.
const char kNoTwin[] =
    "@(memcpy*|share_*|coalesce_tensor|npu_identity|c_*|mp_*|partial_*|p_send*|p_recv*|all_reduce|"
    "all_gather|all_to_all|broadcast|reduce|reduce_scatter|barrier)";

struct Entry {
  std::string name;
  DataType dtype;
  phi::Kernel plugin, cpu;  // `cpu` is not valid if the CPU cannot stand in.
  bool widen = false;       // `cpu` computes in float32 what the plugin computes in a half type.
};

// One call, through either of Paddle's two ways to call a kernel.
struct Call {
  const Context& context;
  Inputs inputs;
  Outputs outputs;
  std::function<void(const phi::Kernel&, const Context&)> run;
};

decltype(&record) Record;
std::deque<Entry> entries;
std::recursive_mutex one_at_a_time;
thread_local const Call* running = nullptr;
thread_local size_t chosen = 0;

bool IsHalf(DataType type) { return type == DataType::FLOAT16 || type == DataType::BFLOAT16; }
bool HasData(const DenseTensor& tensor) { return tensor.Holder() && tensor.Holder()->ptr(); }
size_t Bytes(const DenseTensor& tensor) {
  return std::max<int64_t>(tensor.numel(), 0) * phi::SizeOf(tensor.dtype());
}

// A kernel reads one value, or indices beside its data, to prepare a call. That is no fallback.
int IsOnlyRead(const void* source, size_t size) {
  if (size <= sizeof(double)) return true;
  for (size_t i = 1; running && i < running->inputs.size(); ++i) {
    const DenseTensor& input = *running->inputs[i];
    const DataType type = input.dtype();
    if (!HasData(input) || input.data() != source) continue;
    return type == DataType::INT32 || type == DataType::INT64 || type == DataType::BOOL;
  }
  return false;
}

template <typename Half>
void Convert(const DenseTensor& from, void* to) {
  if (from.dtype() == DataType::FLOAT32) {
    std::copy_n(from.data<float>(), from.numel(), static_cast<Half*>(to));
  } else {
    std::transform(from.data<Half>(), from.data<Half>() + from.numel(), static_cast<float*>(to),
                   [](Half value) { return static_cast<float>(value); });
  }
}

// Between two tensors of one shape and dtype, or between float32 and a half type.
void CopyValues(const DenseTensor& from, DenseTensor* to) {
  if (!Bytes(from)) return;
  if (from.dtype() == to->dtype()) {
    std::memmove(to->data(), from.data(), Bytes(from));
  } else if (from.dtype() == DataType::FLOAT16 || to->dtype() == DataType::FLOAT16) {
    Convert<phi::dtype::float16>(from, to->data());
  } else {
    Convert<phi::dtype::bfloat16>(from, to->data());
  }
}

const Context& Cpu() { return *phi::DeviceContextPool::Instance().Get(phi::CPUPlace()); }

// The same memory as a tensor of the CPU, or with `widen` a copy in float32.
DenseTensor OnCpu(const DenseTensor& tensor, bool widen) {
  std::shared_ptr<phi::Allocation> memory;
  if (const auto& own = tensor.Holder()) {
    memory = std::make_shared<phi::Allocation>(own->ptr(), own->size(), phi::CPUPlace());
  }
  DenseTensor view(memory, tensor.meta());
  if (!widen || !IsHalf(tensor.dtype())) return view;
  DenseTensor wide(std::shared_ptr<phi::Allocation>(),
                   {DataType::FLOAT32, tensor.dims(), tensor.layout()});
  if (HasData(tensor) && tensor.Holder()->size() >= Bytes(tensor)) {
    Cpu().Alloc(&wide, DataType::FLOAT32);
    CopyValues(view, &wide);
  }
  return wide;
}

using Tensors = std::map<DenseTensor*, DenseTensor>;

// What each argument holds now. An in-place kernel has one tensor as both input and output.
Tensors Keep(const Call& call) {
  Tensors kept;
  for (const DenseTensor* input : call.inputs) kept[const_cast<DenseTensor*>(input)] = *input;
  for (DenseTensor* output : call.outputs) kept[output] = *output;
  return kept;
}

void Restore(const Tensors& kept) {
  for (const auto& [place, tensor] : kept) *place = tensor;
}

// Runs the plugin's kernel, and then gives every argument its old contents again.
Tensors Rehearse(const Entry& entry, const Call& call, std::exception_ptr* error) {
  const Tensors before = Keep(call);
  std::vector<std::pair<void*, std::string>> contents;
  for (DenseTensor* output : call.outputs) {
    if (!HasData(*output) || output->Holder()->size() < Bytes(*output)) continue;
    contents.emplace_back(output->data(),
                          std::string(static_cast<char*>(output->data()), Bytes(*output)));
  }
  try {
    call.run(entry.plugin, call.context);
  } catch (...) {
    *error = std::current_exception();
  }
  Tensors after = Keep(call);
  Restore(before);
  for (const auto& [place, bytes] : contents) std::memcpy(place, bytes.data(), bytes.size());
  return after;
}

// Runs the CPU's kernel, and puts each result where the plugin put its own. False if it refuses.
bool Compute(const Entry& entry, const Call& call, const Tensors& rehearsed) {
  const Tensors before = Keep(call);
  for (const auto& [place, tensor] : before) *place = OnCpu(tensor, entry.widen);
  try {
    call.run(entry.cpu, Cpu());
  } catch (...) {
    Restore(before);
    return false;
  }
  const Tensors results = Keep(call);
  Restore(before);
  for (DenseTensor* output : call.outputs) {
    const DenseTensor &result = results.at(output), &own = rehearsed.at(output);
    if (!result.Holder() && own.Holder()) {  // Only the plugin's own gradient reads such an output.
      *output = own;
      continue;
    }
    output->Resize(result.dims());
    output->ResetLoD(result.lod());
    if (!result.Holder()) continue;
    const bool narrow =
        entry.widen && IsHalf(output->dtype()) && result.dtype() == DataType::FLOAT32;
    const DataType type = narrow ? output->dtype() : result.dtype();
    if (HasData(own) && own.place() == phi::CPUPlace()) {
      call.context.HostAlloc(output, type);
    } else {
      call.context.Alloc(output, type);
    }
    if (HasData(result) && result.Holder()->size() >= Bytes(result)) CopyValues(result, output);
  }
  return true;
}

// An event's name is one word, so the text is written as hexadecimal digits.
void RecordError(const std::exception_ptr& error) {
  std::string text = "an unknown error", digits;
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    text = known.what();
  } catch (...) {
  }
  for (unsigned char byte : text + " ")
    digits += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  Record("error", digits.c_str());
}

void Observe(const Entry& entry, Call call) {
  const std::lock_guard<std::recursive_mutex> lock(one_at_a_time);
  if (running) return call.run(entry.plugin, call.context);
  const auto is_dense = [](const phi::TensorBase* input) { return DenseTensor::classof(input); };
  const bool has_twin =
      entry.cpu.IsValid() && std::all_of(call.inputs.begin(), call.inputs.end(), is_dense);
  if (!has_twin) call.inputs.clear(), call.outputs.clear();
  const std::string name = entry.name + ":" + phi::DataTypeToString(entry.dtype);
  struct Scope {
    const char* name;
    ~Scope() { running = nullptr, Record("leave", name); }
  } scope{name.c_str()};
  Record("enter", scope.name);
  running = &call;
  std::exception_ptr error;
  const Tensors rehearsed = Rehearse(entry, call, &error);
  Record("ran", scope.name);
  const bool is_computed = has_twin && Compute(entry, call, rehearsed);
  // An error counts against the plugin unless the CPU refuses the same arguments.
  if (error && (is_computed || !has_twin)) RecordError(error);
  if (is_computed) return;
  Restore(rehearsed);
  Record("uncomputed", entry.name.c_str());
  if (error) std::rethrow_exception(error);
}

// An argument that is left out is null.
template <typename List>
void Append(const List& more, List* list) {
  std::copy_if(more.begin(), more.end(), std::back_inserter(*list), [](auto* one) { return one; });
}

// A static graph passes the arguments in a KernelContext.
void CallWithContext(const Entry& entry, phi::KernelContext* arguments) {
  const Context& context = arguments->GetDeviceContext<Context>();
  Call call{context, {}, {}, [&](const phi::Kernel& kernel, const Context& on) {
              struct Reset {
                phi::KernelContext* arguments;
                const Context& context;
                ~Reset() { arguments->SetDeviceContext(const_cast<Context*>(&context)); }
              } reset{arguments, context};
              arguments->SetDeviceContext(const_cast<Context*>(&on));
              kernel(arguments);
            }};
  if (entry.cpu.IsValid()) {
    Append(arguments->InputsBetween<DenseTensor>(0, arguments->InputsSize()), &call.inputs);
    Append(arguments->MutableOutputBetween<DenseTensor>(0, arguments->OutputsSize()),
           &call.outputs);
  }
  Observe(entry, call);
}

bool IsFloat(const phi::AttributeArgDef& attribute) {
  return attribute.type_index == phi::AttributeType::FLOAT32 ||
         attribute.type_index == phi::AttributeType::FLOAT64;
}

template <typename T>
bool Is(const phi::TensorArgDef& definition) {
  return definition.type_index == typeid(T);
}

void AddInput(const phi::TensorArgDef& definition, const void* word, Inputs* found) {
  const auto add = [&](const Inputs& more) { Append(more, found); };
  if (Is<DenseTensor>(definition)) {
    add({static_cast<const DenseTensor*>(word)});
  } else if (Is<paddle::optional<DenseTensor>>(definition)) {
    add({static_cast<const paddle::optional<DenseTensor>*>(word)->get_ptr()});
  } else if (Is<Inputs>(definition) || Is<AnyInputs>(definition)) {
    add(*static_cast<const Inputs*>(word));
  } else if (auto* list = static_cast<const paddle::optional<Inputs>*>(word)->get_ptr()) {
    add(*list);
  }
}

// A dynamic graph calls a function whose signature differs with the kernel: the context, the
// inputs, the attributes and the outputs. Each is one word, except that floats travel in other
// registers.
void CallWithWords(const Context& context, WORDS(void*), EIGHT(x, double)) {
  const Entry& entry = entries[chosen];
  void* words[] = {WORDS()};
  std::map<Outputs*, Outputs> lists;  // A kernel takes such a list by value, and empties it.
  Call call{context, {}, {}, [&](const phi::Kernel& kernel, const Context& on) {
              for (const auto& [place, list] : lists) *place = list;
              kernel.GetVariadicKernelFn<decltype(&CallWithWords)>()(on, WORDS(), EIGHT(x, ));
            }};
  const phi::KernelArgsDef& definitions = entry.cpu.args_def();
  void** word = words;
  for (const auto& definition : definitions.input_defs())
    AddInput(definition, *word++, &call.inputs);
  for (const auto& definition : definitions.attribute_defs()) word += !IsFloat(definition);
  for (const auto& definition : definitions.output_defs()) {
    Outputs more{static_cast<DenseTensor*>(*word)};
    if (!Is<DenseTensor*>(definition))
      more = lists[static_cast<Outputs*>(*word)] = *static_cast<Outputs*>(*word);
    Append(more, &call.outputs);
    ++word;
  }
  Observe(entry, call);
}

// Each kernel needs a function of its own, which passes on whatever arguments it was given.
template <size_t kIndex>
void Forward() {
  void* arguments = __builtin_apply_args();
  chosen = kIndex;
  __builtin_apply(reinterpret_cast<void (*)(...)>(CallWithWords), arguments, 32 * sizeof(void*));
}

template <size_t... kIndex>
std::vector<void (*)()> Forwarders(std::index_sequence<kIndex...>) {
  return {Forward<kIndex>...};
}

// Whether CallWithWords can find every tensor of a kernel.
bool IsReadable(const phi::Kernel& kernel) {
  const auto& inputs = kernel.args_def().input_defs();
  const auto& outputs = kernel.args_def().output_defs();
  const auto& attributes = kernel.args_def().attribute_defs();
  const auto is_input = [](const auto& d) {
    return Is<DenseTensor>(d) || Is<paddle::optional<DenseTensor>>(d) || Is<Inputs>(d) ||
           Is<AnyInputs>(d) || Is<paddle::optional<Inputs>>(d);
  };
  const auto is_output = [](const auto& d) { return Is<DenseTensor*>(d) || Is<Outputs>(d); };
  const auto is_place = [](const auto& d) { return d.type_index == phi::AttributeType::PLACE; };
  return kernel.GetVariadicKernelFn<void*>() &&
         std::all_of(inputs.begin(), inputs.end(), is_input) &&
         std::all_of(outputs.begin(), outputs.end(), is_output) &&
         std::none_of(attributes.begin(), attributes.end(), is_place) &&
         std::count_if(attributes.begin(), attributes.end(), IsFloat) <= 8 &&
         inputs.size() + attributes.size() + outputs.size() <= 32;
}

void FindTwin(const phi::KernelKeyMap& kernels, Entry* entry) {
  for (bool widen : {false, true}) {
    if (!fnmatch(kNoTwin, entry->name.c_str(), FNM_EXTMATCH) || (widen && !IsHalf(entry->dtype)))
      return;
    const DataType type = widen ? DataType::FLOAT32 : entry->dtype;
    const auto found = kernels.find({phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, type});
    if (found != kernels.end() && IsReadable(found->second)) {
      entry->cpu = found->second;
      entry->widen = widen;
      return;
    }
  }
}

}  // namespace

// `runtime` is the handle of the recording runtime. Returns the number of kernels that are not
// observed, because there are too many.
extern "C" int observe_kernels(void* runtime) {
  Record = reinterpret_cast<decltype(&record)>(dlsym(runtime, "record"));
  *static_cast<decltype(&recording_is_only_read)>(dlsym(runtime, "recording_is_only_read")) =
      IsOnlyRead;
  static const auto forwarders = Forwarders(std::make_index_sequence<4096>());
  int left_out = 0;
  for (auto& [name, kernels] : phi::KernelFactory::Instance().kernels()) {
    for (auto& [key, kernel] : kernels) {
      if (key.backend() <= phi::Backend::NUM_BACKENDS || !kernel.GetVariadicKernelFn<void*>())
        continue;
      if (entries.size() == forwarders.size()) {
        ++left_out;
        continue;
      }
      void* forwarder = reinterpret_cast<void*>(forwarders[entries.size()]);
      Entry& entry = entries.emplace_back(Entry{name, key.dtype(), kernel});
      FindTwin(kernels, &entry);
      kernel = phi::Kernel(
          [&entry](phi::KernelContext* arguments) { CallWithContext(entry, arguments); },
          forwarder);
      *kernel.mutable_args_def() = entry.plugin.args_def();
      kernel.get_kerneltype_forvar_fn_ = entry.plugin.get_kerneltype_forvar_fn_;
    }
  }
  return left_out;
}
