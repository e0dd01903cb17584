# libck_kernels: validation, dispatch and loading behind ck/ck.h. It does not depend on the selection.

find_package(Threads REQUIRED)

add_library(ck_kernels SHARED api/version.cpp packs/location.cpp)

# The runtime is in every cold build, and most of a small file's time goes to the standard headers,
# so files are compiled in bundles. UNITY_BUILD would name them by absolute paths, which miss in the
# compiler cache from another folder.
function(ck_bundle target name)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${ARGN})
  string(PREPEND includes "#if __FAST_MATH__ || __FINITE_MATH_ONLY__\n"
    "#error \"the compiler forces fast math, which gives wrong kernels: set CXX to a plain one\"\n"
    "#endif\n")
  file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/${name}_bundle.cpp" CONTENT "${includes}")
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${name}_bundle.cpp")
endfunction()

add_subdirectory(cpu)

ck_bundle(ck_kernels calls
  calls/call.cpp calls/memory_rules.cpp calls/parameters.cpp calls/shapes.cpp calls/signatures.cpp
  calls/steps.cpp execute.cpp known_calls.cpp api/numbered_calls.cpp api/requests.cpp)
ck_bundle(ck_kernels devices
  error.cpp records.cpp ops/declaration.cpp ops/lookup.cpp packs/instance.cpp packs/matching.cpp
  packs/pack.cpp packs/registry.cpp packs/unit.cpp drivers/cuda.cpp drivers/hip.cpp
  drivers/library.cpp description.cpp device.cpp dispatch.cpp loading.cpp trace.cpp tuning.cpp
  api/devices.cpp api/packs.cpp)
# What buildcfg makes of the library's kinds and ops, whatever the selection.
target_sources(ck_kernels PRIVATE
  "${CK_GENERATED_DIR}/runtime/kinds.cpp" "${CK_GENERATED_DIR}/runtime/declared_ops.cpp")

# The runtime is most of a small wheel. Nothing in it is worth the size of -O3.
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/devices_bundle.cpp"
  "${CK_GENERATED_DIR}/runtime/kinds.cpp" PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-Os>")
set(calls_flags "$<$<CONFIG:Release>:-O2>")
if(CK_COMPACT_FLAGS)  # its loops are over a few axes, and gain nothing from copies of their parts
  list(APPEND calls_flags
    -fno-tree-ch -fno-align-loops -fno-inline-functions -freorder-blocks-algorithm=simple)
endif()
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/calls_bundle.cpp" PROPERTIES
  COMPILE_OPTIONS "${calls_flags}")

target_compile_options(ck_kernels PRIVATE ${CK_COMPACT_FLAGS})
target_compile_features(ck_kernels PRIVATE cxx_std_20)
target_include_directories(ck_kernels PRIVATE
  "${CMAKE_CURRENT_SOURCE_DIR}" "${CK_INCLUDE_DIR}" "${CK_SOURCE_LINKS}/library")
target_link_libraries(ck_kernels PRIVATE ck_cpu_host Threads::Threads ${CMAKE_DL_LIBS})

set_source_files_properties(api/version.cpp PROPERTIES
  INCLUDE_DIRECTORIES "${CK_GENERATED_DIR}/include")
set_source_files_properties(packs/location.cpp PROPERTIES
  COMPILE_DEFINITIONS "CK_PACKS_FROM_LIBRARY=\"${CK_PACKS_FROM_LIBRARY}\"")

# nodelete: the CPU's worker threads, and every string that was handed out, outlive a dlclose.
target_link_options(ck_kernels PRIVATE "LINKER:-z,nodelete" "LINKER:--gc-sections")
if(CK_COMPACT_FLAGS)  # side by side, the instances of a template compress better
  target_link_options(ck_kernels PRIVATE "LINKER:--sort-section=name")
endif()
ck_export_only(ck_kernels "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(ck_kernels PROPERTIES
  SOVERSION 1  # CK_INTERFACE_VERSION
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# GCC would clear and copy a call's small records with `rep stos`, which is slow to start.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(ck_kernels PRIVATE
    -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
    -mmemcpy-strategy=vector_loop:256:noalign,libcall:-1:noalign)
endif()
