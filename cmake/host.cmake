# Settings for all host code, and the variables that the runtime and the profiler read.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CK_TOOLCHAIN_DIR}/ck-launch")
endif()

# buildcfg/build/toolchain/host.py says what these flags are for.
set(CK_EXACT_MATH_HERE "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(CK_EXACT_MATH_HERE ${CK_EXACT_MATH_GNU})
endif()
add_compile_options(${CK_EXACT_MATH} ${CK_EXACT_MATH_HERE})
add_link_options(${CK_EXACT_MATH_LINK})
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags CXX_FLAGS SHARED_LINKER_FLAGS MODULE_LINKER_FLAGS EXE_LINKER_FLAGS)
  foreach(name CMAKE_${flags} CMAKE_${flags}_${build_type})
    string(REGEX REPLACE "${CK_DROPPED_FLAGS}" "" ${name} "${${name}}")
  endforeach()
endforeach()

# Not LINKER:, which cuts a path at its commas.
function(ck_export_only target map)
  target_link_options(${target} PRIVATE "SHELL:-Xlinker \"--version-script=${map}\"")
endfunction()

# For code that is in every wheel. An x86 CPU orders instructions itself, and
# unshuffled, unsplit and unpadded they compress better.
set(CK_COMPACT_FLAGS "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(CK_COMPACT_FLAGS -fno-schedule-insns2 -fno-align-functions -fno-align-jumps -fno-align-labels
    -fno-reorder-blocks-and-partition -fno-plt -ffunction-sections --param=vect-epilogues-nomask=0)
endif()

# See scripts/launch.sh for why sources are reached through the build folder.
set(CK_SOURCE_LINKS "${PROJECT_BINARY_DIR}/source")
set(CK_INCLUDE_DIR "${CK_SOURCE_LINKS}/include")

set(CK_STRIP -s)
if(" ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} " MATCHES "${CK_DEBUG_FLAGS}")
  set(CK_STRIP "")
endif()

if(CK_WHEEL)
  set(CMAKE_INSTALL_BINDIR bin)
  set(CMAKE_INSTALL_LIBDIR lib)
  set(CK_INSTALL_INCLUDEDIR include)
  set(CK_INSTALL_DATADIR .)
  set(CK_PACKS_FROM_LIBRARY ../packs)
  # Rewriting a search path at install time would leave padding as long as the build's path.
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
  add_link_options(${CK_STRIP})
else()
  include(GNUInstallDirs)
  set(CK_INSTALL_INCLUDEDIR "${CMAKE_INSTALL_INCLUDEDIR}/ck_kernels")
  set(CK_INSTALL_DATADIR "${CMAKE_INSTALL_LIBDIR}/ck_kernels")
  set(CK_PACKS_FROM_LIBRARY ck_kernels/packs)
endif()
