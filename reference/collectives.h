#pragma once

#include "paddle/phi/backends/device_ext.h"

// Fills in the xccl_* entry points.
void AddCollectives(C_DeviceInterface* api);
