# The reference device: a Paddle custom-device plugin backed by host memory.
cmake_minimum_required(VERSION 3.15)
project(paddle_reference LANGUAGES CXX)

set(REFERENCE_PROFILE train CACHE STRING "train: gradients and float64 too. infer: forward float32")
set(REFERENCE_FAULT none CACHE STRING "A defect to compile in, for the probes to find")

if(NOT REFERENCE_PROFILE MATCHES "^(train|infer)$")
  message(FATAL_ERROR "REFERENCE_PROFILE is '${REFERENCE_PROFILE}'; use train or infer")
endif()
set(faults none wrong-add crash-relu hang-exp slow-exit broken-allreduce)
if(NOT REFERENCE_FAULT IN_LIST faults)
  message(FATAL_ERROR "REFERENCE_FAULT is '${REFERENCE_FAULT}'; use one of: ${faults}")
endif()

# Locate Paddle's headers without importing it: an import would load installed plugins.
if(NOT PADDLE_ROOT)
  find_program(PYTHON NAMES python python3)
  execute_process(
    COMMAND "${PYTHON}" -c
            "import importlib.util as u; print(u.find_spec('paddle').submodule_search_locations[0])"
    OUTPUT_VARIABLE PADDLE_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT EXISTS "${PADDLE_ROOT}/include/paddle/phi/capi/all.h")
  message(FATAL_ERROR "Paddle's headers were not found: install paddlepaddle, or set PADDLE_ROOT")
endif()

add_library(paddle-reference MODULE runtime.cc collectives.cc profiler.cc kernels.cc)
target_compile_features(paddle-reference PRIVATE cxx_std_17)
target_compile_options(paddle-reference PRIVATE -Wall)
target_include_directories(paddle-reference SYSTEM PRIVATE "${PADDLE_ROOT}/include")
target_compile_definitions(paddle-reference PRIVATE PADDLE_WITH_CUSTOM_DEVICE)
# The profiler's interface is in libpaddle.so. In Paddle 2.6, the kernel interface is there too.
target_link_libraries(paddle-reference PRIVATE rt "${PADDLE_ROOT}/base/libpaddle.so")
if(EXISTS "${PADDLE_ROOT}/libs/libphi_core.so")
  target_link_libraries(paddle-reference PRIVATE "${PADDLE_ROOT}/libs/libphi_core.so")
else()
  target_sources(paddle-reference PRIVATE copies.cc)
endif()

if(REFERENCE_PROFILE STREQUAL "train")
  target_sources(paddle-reference PRIVATE gradients.cc)
  target_compile_definitions(paddle-reference PRIVATE REFERENCE_TRAIN)
endif()
string(MAKE_C_IDENTIFIER "FAULT_${REFERENCE_FAULT}" fault)
string(TOUPPER "${fault}" fault)
target_compile_definitions(paddle-reference PRIVATE ${fault})

# What is installed becomes the wheel. Paddle loads every library in paddle_custom_device/.
set_target_properties(paddle-reference PROPERTIES
                      INSTALL_RPATH "$ORIGIN/../paddle/libs;$ORIGIN/../paddle/base")
install(TARGETS paddle-reference LIBRARY DESTINATION paddle_custom_device)
