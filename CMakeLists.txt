# CMake decides nothing here: buildcfg resolves the selection, and this compiles what it lists.
cmake_minimum_required(VERSION 3.24...4.1)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_BINARY_DIR)
  message(FATAL_ERROR "ck-kernels needs a build folder of its own: cmake -B build")
endif()
project(ck_kernels LANGUAGES CXX)

set(CK_GENERATED_DIR "${PROJECT_BINARY_DIR}/generated")
set(CK_TOOLCHAIN_DIR "${PROJECT_BINARY_DIR}/toolchain")

# `buildcfg build` fills those two folders itself, and seals and audits the packs afterwards.
if(NOT CK_PREPARED)
  include(cmake/resolve.cmake)
endif()
include("${CK_GENERATED_DIR}/instances.cmake")
include("${CK_TOOLCHAIN_DIR}/build.cmake")

include(cmake/host.cmake)
if(CK_BUILD_CORE)
  add_subdirectory("${CK_SOURCE_LINKS}/runtime" runtime)
  add_subdirectory("${CK_SOURCE_LINKS}/profiler" profiler)
  include(cmake/install.cmake)
endif()
include(cmake/units.cmake)
if(NOT CK_PREPARED)
  include(cmake/packs.cmake)
endif()
