// Paddle's interface to a device, answered with ACL, HCCL and CANN's profiler.
#include <acl/acl.h>
#include <acl/acl_prof.h>
#include <hccl/hccl.h>

#include <cstdio>
#include <map>
#include <numeric>
#include <string>

#include "paddle/phi/backends/device_ext.h"

namespace {

C_Status Check(int code) {
  if (code == 0) return C_SUCCESS;
  const char* text = aclGetRecentErrMsg();
  std::fprintf(stderr, "CANN returned %d. %s\n", code, text ? text : "");
  return C_FAILED;
}

size_t DeviceCount() {
  uint32_t count = 0;
  return aclrtGetDeviceCount(&count) == ACL_SUCCESS ? count : 0;
}

C_Status Select(C_Device device) { return Check(aclrtSetDevice(device->id)); }

void AddDevices(C_DeviceInterface* api) {
  api->initialize = [] { return Check(aclInit(nullptr)); };
  api->finalize = [] { return Check(aclFinalize()); };
  api->init_device = api->set_device = Select;
  api->deinit_device = [](C_Device device) { return Check(aclrtResetDevice(device->id)); };
  api->get_device = [](C_Device device) {
    if (aclrtGetDevice(&device->id) != ACL_SUCCESS) device->id = 0;  // None is selected yet.
    return C_SUCCESS;
  };
  api->synchronize_device = [](C_Device) { return Check(aclrtSynchronizeDevice()); };
  api->get_device_count = [](size_t* count) {
    *count = DeviceCount();
    return C_SUCCESS;
  };
  api->get_device_list = [](size_t* devices) {
    std::iota(devices, devices + DeviceCount(), 0);
    return C_SUCCESS;
  };
}

void AddStreams(C_DeviceInterface* api) {
  api->create_stream = [](C_Device, C_Stream* stream) {
    return Check(aclrtCreateStream(reinterpret_cast<aclrtStream*>(stream)));
  };
  api->destroy_stream = [](C_Device, C_Stream stream) { return Check(aclrtDestroyStream(stream)); };
  api->synchronize_stream = [](C_Device, C_Stream stream) {
    return Check(aclrtSynchronizeStream(stream));
  };
  api->create_event = [](C_Device, C_Event* event) {
    return Check(aclrtCreateEvent(reinterpret_cast<aclrtEvent*>(event)));
  };
  api->destroy_event = [](C_Device, C_Event event) { return Check(aclrtDestroyEvent(event)); };
  api->record_event = [](C_Device, C_Stream stream, C_Event event) {
    return Check(aclrtRecordEvent(event, stream));
  };
  api->synchronize_event = [](C_Device, C_Event event) {
    return Check(aclrtSynchronizeEvent(event));
  };
  api->query_event = [](C_Device, C_Event event) {
    aclrtEventRecordedStatus status = ACL_EVENT_RECORDED_STATUS_NOT_READY;
    aclrtQueryEventStatus(event, &status);
    return status == ACL_EVENT_RECORDED_STATUS_COMPLETE ? C_SUCCESS : C_FAILED;
  };
  api->stream_wait_event = [](C_Device, C_Stream stream, C_Event event) {
    return Check(aclrtStreamWaitEvent(stream, event));
  };
}

// Each copy first waits for the device. That is slow, but it needs no pinned memory.
template <aclrtMemcpyKind kKind>
C_Status Copy(C_Device device, void* to, const void* from, size_t size) {
  if (Select(device) != C_SUCCESS || Check(aclrtSynchronizeDevice()) != C_SUCCESS) return C_FAILED;
  return size ? Check(aclrtMemcpy(to, size, from, size, kKind)) : C_SUCCESS;
}

void AddMemory(C_DeviceInterface* api) {
  api->device_memory_allocate = [](C_Device device, void** block, size_t size) {
    Select(device);
    return Check(aclrtMalloc(block, size, ACL_MEM_MALLOC_HUGE_FIRST));
  };
  api->device_memory_deallocate = [](C_Device, void* block, size_t) {
    return Check(aclrtFree(block));
  };
  api->memory_copy_h2d = Copy<ACL_MEMCPY_HOST_TO_DEVICE>;
  api->memory_copy_d2h = Copy<ACL_MEMCPY_DEVICE_TO_HOST>;
  api->memory_copy_d2d = Copy<ACL_MEMCPY_DEVICE_TO_DEVICE>;
  api->device_memory_set = [](C_Device, void* block, unsigned char value, size_t size) {
    return Check(aclrtMemset(block, size, value, size));
  };
  api->device_memory_stats = [](C_Device, size_t* total, size_t* free) {
    return Check(aclrtGetMemInfo(ACL_HBM_MEM, free, total));
  };
  api->device_min_chunk_size = [](C_Device, size_t* size) {
    *size = 512;
    return C_SUCCESS;
  };
}

HcclDataType ToHccl(C_DataType type) {
  static const std::map<C_DataType, HcclDataType> known = {
      {FLOAT32, HCCL_DATA_TYPE_FP32}, {FLOAT16, HCCL_DATA_TYPE_FP16}, {INT32, HCCL_DATA_TYPE_INT32},
      {INT64, HCCL_DATA_TYPE_INT64},  {UINT8, HCCL_DATA_TYPE_UINT8}};
  return known.count(type) ? known.at(type) : HCCL_DATA_TYPE_RESERVED;
}

// Enough for data parallelism.
void AddCollectives(C_DeviceInterface* api) {
  api->xccl_get_unique_id_size = [](size_t* size) {
    *size = sizeof(HcclRootInfo);
    return C_SUCCESS;
  };
  api->xccl_get_unique_id = [](C_CCLRootId* id) {
    return Check(HcclGetRootInfo(static_cast<HcclRootInfo*>(id->data)));
  };
  api->xccl_comm_init_rank = [](size_t ranks, C_CCLRootId* id, size_t rank, C_CCLComm* group) {
    auto* root = static_cast<HcclRootInfo*>(id->data);
    return Check(HcclCommInitRootInfo(ranks, root, rank, reinterpret_cast<HcclComm*>(group)));
  };
  api->xccl_destroy_comm = [](C_CCLComm group) { return Check(HcclCommDestroy(group)); };
  api->xccl_group_start = api->xccl_group_end = [] { return C_SUCCESS; };
  api->xccl_all_reduce = [](void* from, void* to, size_t count, C_DataType type, C_CCLReduceOp op,
                            C_CCLComm group, C_Stream stream) {
    if (op != SUM) return C_FAILED;
    return Check(HcclAllReduce(from, to, count, ToHccl(type), HCCL_REDUCE_SUM, group, stream));
  };
  api->xccl_broadcast = [](void* data, size_t count, C_DataType type, size_t root, C_CCLComm group,
                           C_Stream stream) {
    return Check(HcclBroadcast(data, count, ToHccl(type), root, group, stream));
  };
}

// CANN's profiler writes files of its own, so there is nothing to hand over to Paddle's.
void AddProfiler(C_DeviceInterface* api) {
  api->profiler_initialize = [](C_Profiler, void** config) {
    const std::string folder = "ascend_profiling";
    int32_t device = 0;
    aclrtGetDevice(&device);
    uint32_t devices[] = {static_cast<uint32_t>(device)};
    const C_Status status = Check(aclprofInit(folder.data(), folder.size()));
    *config = aclprofCreateConfig(devices, 1, ACL_AICORE_NONE, nullptr, ACL_PROF_TASK_TIME);
    return status;
  };
  api->profiler_start_tracing = [](C_Profiler, void* config) {
    return Check(aclprofStart(static_cast<aclprofConfig*>(config)));
  };
  api->profiler_stop_tracing = [](C_Profiler, void* config) {
    return Check(aclprofStop(static_cast<aclprofConfig*>(config)));
  };
  api->profiler_finalize = [](C_Profiler, void* config) {
    aclprofDestroyConfig(static_cast<aclprofConfig*>(config));
    return Check(aclprofFinalize());
  };
  api->profiler_prepare_tracing = [](C_Profiler, void*) { return C_SUCCESS; };
  api->profiler_collect_trace_data = [](C_Profiler, uint64_t, void*) { return C_SUCCESS; };
}

}  // namespace

void InitPlugin(CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  params->device_type = const_cast<char*>("npu");
  params->sub_device_type = const_cast<char*>(SOC_VERSION);
  *params->interface = C_DeviceInterface{};
  params->interface->size = sizeof(C_DeviceInterface);
  AddDevices(params->interface);
  AddStreams(params->interface);
  AddMemory(params->interface);
  AddCollectives(params->interface);
  AddProfiler(params->interface);
}
