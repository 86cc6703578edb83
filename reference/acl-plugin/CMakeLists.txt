# An example of a Paddle plugin for Ascend. Copy this folder to start one of your own.
cmake_minimum_required(VERSION 3.18)
project(paddle_example_npu LANGUAGES CXX)

set(SOC_VERSION "" CACHE STRING "The SoC to build for, such as Ascend910B1")
option(WITH_BFLOAT16 "Register the kernels for bfloat16, which the 310P and the 910 lack" OFF)
option(WITH_ARM "Build for a Kunpeng host" OFF)
if(NOT SOC_VERSION)
  message(FATAL_ERROR "Set SOC_VERSION")
endif()

# CANN's set_env.sh sets ASCEND_HOME_PATH.
set(cann "$ENV{ASCEND_HOME_PATH}")
find_path(ACL_INCLUDE acl/acl.h PATHS "${cann}/include" REQUIRED)
foreach(name ascendcl hccl msprofiler)
  find_library(${name}_LIBRARY ${name} PATHS "${cann}/lib64" REQUIRED)
  list(APPEND cann_libraries "${${name}_LIBRARY}")
endforeach()

# Locate Paddle without importing it: an import would load installed plugins.
find_program(PYTHON NAMES python python3 REQUIRED)
execute_process(
  COMMAND "${PYTHON}" -c
          "import importlib.util as u; print(u.find_spec('paddle').submodule_search_locations[0])"
  OUTPUT_VARIABLE paddle OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${paddle}/libs/libphi_core.so")
  message(FATAL_ERROR "Paddle 3 was not found: install paddlepaddle")
endif()

add_library(example-npu MODULE runtime.cc kernels.cc)
target_compile_features(example-npu PRIVATE cxx_std_17)
target_compile_options(example-npu PRIVATE -Wall $<$<BOOL:${WITH_ARM}>:-march=armv8.2-a>)
target_include_directories(example-npu SYSTEM PRIVATE "${ACL_INCLUDE}" "${paddle}/include")
target_compile_definitions(example-npu PRIVATE PADDLE_WITH_CUSTOM_DEVICE)
set_source_files_properties(runtime.cc PROPERTIES COMPILE_DEFINITIONS SOC_VERSION="${SOC_VERSION}")
if(WITH_BFLOAT16)
  set_source_files_properties(kernels.cc PROPERTIES COMPILE_DEFINITIONS WITH_BFLOAT16)
endif()
target_link_libraries(example-npu PRIVATE ${cann_libraries} ${CMAKE_DL_LIBS}
                      "${paddle}/base/libpaddle.so" "${paddle}/libs/libphi_core.so")

# What is installed becomes the wheel. Paddle loads every library in paddle_custom_device/.
set_target_properties(example-npu PROPERTIES
                      INSTALL_RPATH "$ORIGIN/../paddle/libs;$ORIGIN/../paddle/base")
install(TARGETS example-npu LIBRARY DESTINATION paddle_custom_device)
