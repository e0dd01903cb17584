# What CPU units share: the thread pool, the blocked product loop, and the inner loops.
find_package(Threads REQUIRED)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" CK_HOST_IS_X86_64)

add_library(ck_cpu_host OBJECT loops_baseline.cpp product.cpp)
ck_bundle(ck_cpu_host threads ../cpu_host.cpp cgroup.cpp machine.cpp openmp.cpp thread_pool.cpp)
target_compile_options(ck_cpu_host PRIVATE ${CK_COMPACT_FLAGS})
target_compile_features(ck_cpu_host PRIVATE cxx_std_20)
target_compile_definitions(ck_cpu_host PRIVATE CK_PLATFORM_CPU=1)
target_include_directories(ck_cpu_host PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${CK_INCLUDE_DIR}")
target_link_libraries(ck_cpu_host PUBLIC Threads::Threads)
set_target_properties(ck_cpu_host PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/threads_bundle.cpp" PROPERTIES
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-Os>")

# The inner loops count on the vectoriser and on fused multiply-add in every build type.
set(loop_flags -O2 -fno-math-errno -fno-trapping-math -ffp-contract=fast)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND loop_flags -fvect-cost-model=dynamic -funswitch-loops -fno-thread-jumps)
endif()
# They throw nothing and call nothing that does, and their tables would be in every wheel.
list(APPEND loop_flags -fno-exceptions -fno-asynchronous-unwind-tables)
set_source_files_properties(product.cpp PROPERTIES COMPILE_OPTIONS "${loop_flags}")
set(baseline_flags ${loop_flags})
if(CK_COMPACT_FLAGS)  # hardly any x86 CPU runs these
  list(APPEND baseline_flags -fno-unswitch-loops -fno-align-loops -fno-tree-loop-im)
endif()
set_source_files_properties(loops_baseline.cpp PROPERTIES COMPILE_OPTIONS "${baseline_flags}")

if(CK_HOST_IS_X86_64)
  target_sources(ck_cpu_host PRIVATE loops_avx2.cpp loops_avx512.cpp)
  set(avx2_flags ${loop_flags} -mavx2 -mfma -mf16c)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
    -mprefer-vector-width=512)
  if(CK_COMPACT_FLAGS)  # such wide vectors would leave long tails
    list(APPEND avx512_flags --param=vect-epilogues-nomask=1)
  endif()
  set_source_files_properties(loops_avx2.cpp PROPERTIES COMPILE_OPTIONS "${avx2_flags}")
  set_source_files_properties(loops_avx512.cpp PROPERTIES COMPILE_OPTIONS "${avx512_flags}")
endif()
