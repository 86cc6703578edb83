// Times each kernel while Paddle's profiler runs, and gives the times to it as device events.
#include "profiler.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <mutex>
#include <vector>

#include "paddle/phi/api/profiler/trace_event.h"
#include "paddle/phi/backends/device_ext.h"

namespace {

struct Run {
  const char* kernel;
  uint64_t start_ns, end_ns, device, thread;
};

std::atomic<bool> tracing{false};
std::mutex runs_mutex;
std::vector<Run> runs;
C_Status (*get_device)(C_Device);

// Paddle's host events use this clock.
uint64_t Now() {
  timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * uint64_t{1000000000} + now.tv_nsec;
}

template <bool kOn>
C_Status SetTracing(C_Profiler, void*) {
  tracing = kOn;
  return C_SUCCESS;
}

// Paddle drops a device event unless a launch on the host has the same correlation id.
C_Status Collect(C_Profiler profiler, uint64_t since_ns, void*) {
  const std::lock_guard<std::mutex> lock(runs_mutex);
  uint32_t correlation = 0;
  for (const Run& run : runs) {
    if (run.start_ns < since_ns) continue;
    ++correlation;
    phi::RuntimeTraceEvent launch("launch", run.start_ns, run.end_ns, getpid(), run.thread,
                                  correlation, /*callback_id=*/0);
    phi::DeviceTraceEvent kernel(run.kernel, phi::TracerEventType::Kernel, run.start_ns, run.end_ns,
                                 run.device, /*context_id=*/0, /*stream_id=*/0, correlation,
                                 phi::KernelEventInfo{});
    profiler_add_runtime_trace_event(profiler, &launch);
    profiler_add_device_trace_event(profiler, &kernel);
  }
  runs.clear();
  return C_SUCCESS;
}

}  // namespace

KernelTimer::KernelTimer(const char* name) : name_(name), start_ns_(tracing ? Now() : 0) {}

KernelTimer::~KernelTimer() {
  if (start_ns_ == 0) return;
  const uint64_t end_ns = Now(), thread = syscall(SYS_gettid);
  C_Device_st device{};
  get_device(&device);
  const std::lock_guard<std::mutex> lock(runs_mutex);
  runs.push_back({name_, start_ns_, end_ns, static_cast<uint64_t>(device.id), thread});
}

void AddProfiler(C_DeviceInterface* api) {
  get_device = api->get_device;
  api->profiler_initialize = [](C_Profiler, void**) { return C_SUCCESS; };
  api->profiler_prepare_tracing = [](C_Profiler, void*) { return C_SUCCESS; };
  api->profiler_start_tracing = SetTracing<true>;
  api->profiler_stop_tracing = api->profiler_finalize = SetTracing<false>;
  api->profiler_collect_trace_data = Collect;
}
