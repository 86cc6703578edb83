#pragma once

#include <cstdint>  // Paddle 2.6 uses this in the next header, but does not include it.

#include "paddle/phi/backends/device_ext.h"

// Fills in the xccl_* entry points.
void AddCollectives(C_DeviceInterface* api);
