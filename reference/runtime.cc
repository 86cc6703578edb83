// Two devices whose memory is the host's. Work ends before each call returns,
// so streams and events have nothing to wait for.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "collectives.h"
#include "profiler.h"

namespace {

constexpr size_t kDevices = 2;
constexpr size_t kMemory = size_t{1} << 30;
constexpr size_t kAlignment = 256;

thread_local int current_device = 0;

// REFERENCE_VISIBLE_DEVICES=0 hides all but the first.
size_t Visible() {
  const char* list = std::getenv("REFERENCE_VISIBLE_DEVICES");
  return list && !std::strchr(list, ',') ? 1 : kDevices;
}

template <typename... Args>
C_Status Succeed(Args...) {
  return C_SUCCESS;
}

// Paddle tells streams and events apart by address, so each needs its own.
template <typename Handle>
C_Status Create(C_Device, Handle* handle) {
  *handle = reinterpret_cast<Handle>(new char);
  return C_SUCCESS;
}

template <typename Handle>
C_Status Destroy(C_Device, Handle handle) {
  delete reinterpret_cast<char*>(handle);
  return C_SUCCESS;
}

template <size_t kValue>
C_Status Report(C_Device, size_t* value) {
  *value = kValue;
  return C_SUCCESS;
}

C_Status Allocate(C_Device, void** pointer, size_t size) {
  return posix_memalign(pointer, kAlignment, size) == 0 ? C_SUCCESS : C_FAILED;
}

C_Status Free(C_Device, void* pointer, size_t) {
  std::free(pointer);
  return C_SUCCESS;
}

// The copy functions differ only in the devices and stream that come first.
template <typename... Where>
struct Copy {
  static C_Status Run(Where..., void* to, const void* from, size_t size) {
    std::memmove(to, from, size);
    return C_SUCCESS;
  }
};

// A driver opens a card's node to use the card. These nodes are files named $REFERENCE_NODES<N>.
C_Status Open(C_Device device) {
  if (const char* prefix = std::getenv("REFERENCE_NODES")) {
    std::ofstream(prefix + std::to_string(device->id));
  }
  return C_SUCCESS;
}

C_Status Finalize() {
#ifdef FAULT_SLOW_EXIT
  for (C_Device_st device{0}; device.id < static_cast<int>(Visible()); ++device.id) {
    Open(&device);
    sleep(1);
  }
#endif
  return C_SUCCESS;
}

void AddDevices(C_DeviceInterface* api) {
  api->initialize = Succeed;
  api->finalize = Finalize;
  api->init_device = Open;
  api->deinit_device = api->synchronize_device = Succeed;
  api->set_device = [](C_Device device) {
    current_device = device->id;
    return C_SUCCESS;
  };
  api->get_device = [](C_Device device) {
    device->id = current_device;
    return C_SUCCESS;
  };
  api->get_device_count = [](size_t* count) {
    *count = Visible();
    return C_SUCCESS;
  };
  api->get_device_list = [](size_t* devices) {
    for (size_t i = 0; i < Visible(); ++i) devices[i] = i;
    return C_SUCCESS;
  };
}

void AddStreams(C_DeviceInterface* api) {
  api->create_stream = Create;
  api->destroy_stream = Destroy;
  api->create_event = Create;
  api->destroy_event = Destroy;
  api->query_stream = api->synchronize_stream = Succeed;
  api->query_event = api->synchronize_event = Succeed;
  api->record_event = api->stream_wait_event = Succeed;
}

void AddMemory(C_DeviceInterface* api) {
  api->device_memory_allocate = api->host_memory_allocate = Allocate;
  api->device_memory_deallocate = api->host_memory_deallocate = Free;
  api->memory_copy_h2d = api->memory_copy_d2h = api->memory_copy_d2d = Copy<C_Device>::Run;
  api->async_memory_copy_h2d = api->async_memory_copy_d2h = api->async_memory_copy_d2d =
      Copy<C_Device, C_Stream>::Run;
  api->memory_copy_p2p = Copy<C_Device, C_Device>::Run;
  api->async_memory_copy_p2p = Copy<C_Device, C_Device, C_Stream>::Run;
  api->device_memory_set = [](C_Device, void* pointer, unsigned char value, size_t size) {
    std::memset(pointer, value, size);
    return C_SUCCESS;
  };
  api->device_memory_stats = [](C_Device, size_t* total, size_t* free) {
    *total = *free = kMemory;
    return C_SUCCESS;
  };
  api->device_min_chunk_size = Report<kAlignment>;
}

}  // namespace

void InitPlugin(CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  params->device_type = const_cast<char*>("reference");
  params->sub_device_type = const_cast<char*>("host");
  *params->interface = C_DeviceInterface{};
  params->interface->size = sizeof(C_DeviceInterface);
  AddDevices(params->interface);
  AddStreams(params->interface);
  AddMemory(params->interface);
  AddProfiler(params->interface);
  AddCollectives(params->interface);
}
