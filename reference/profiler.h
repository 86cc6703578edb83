#pragma once

#include <cstdint>

struct C_DeviceInterface;

// Fills in the profiler_* entry points. `get_device` must already be set.
void AddProfiler(C_DeviceInterface* api);

// While Paddle's profiler runs, this records its own lifetime as one run of the named kernel.
class KernelTimer {
 public:
  explicit KernelTimer(const char* name);
  ~KernelTimer();

 private:
  const char* name_;
  uint64_t start_ns_;  // This is zero if the profiler was not running.
};
