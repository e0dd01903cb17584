# ck-profiler reaches the kernels through ck/ck.h alone, so it does not depend on the selection.
add_executable(ck-profiler)

# It reads the runtime's record files, with the runtime's reader.
ck_bundle(ck-profiler profiler
  error.cpp records.cpp ops/declaration.cpp packs/unit.cpp
  array.cpp settings.cpp inventory.cpp workload.cpp reference.cpp baseline.cpp measure.cpp
  report.cpp trace_file.cpp tuning_file.cpp main.cpp)

target_compile_features(ck-profiler PRIVATE cxx_std_20)
target_compile_definitions(ck-profiler PRIVATE CK_PLATFORM_CPU=1)
# None of its own code is timed, and it is in every cold build.
target_compile_options(ck-profiler PRIVATE $<$<CONFIG:Release>:-Os> ${CK_COMPACT_FLAGS})
if(CK_COMPACT_FLAGS)
  target_compile_options(ck-profiler PRIVATE -fwhole-program)  # the bundle is all of it
endif()
target_include_directories(ck-profiler PRIVATE
  "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/../runtime" "${CK_INCLUDE_DIR}")
target_link_libraries(ck-profiler PRIVATE ck_kernels)

set(bin "${CMAKE_INSTALL_BINDIR}")
set(lib "${CMAKE_INSTALL_LIBDIR}")
cmake_path(ABSOLUTE_PATH bin BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
cmake_path(ABSOLUTE_PATH lib BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
cmake_path(RELATIVE_PATH lib BASE_DIRECTORY "${bin}")
set_target_properties(ck-profiler PROPERTIES INSTALL_RPATH "$ORIGIN/${lib}")
