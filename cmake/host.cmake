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

# Kernels count on NaN, infinities and the order of their sums. These options follow the user's
# flags, and take back -ffast-math, its parts and that share of -Ofast. On a link line, any of them
# would add start-up code that flushes denormals in the whole of the caller's process.
add_compile_options(-fno-fast-math
  "$<$<CXX_COMPILER_ID:GNU>:-fno-allow-store-data-races;-fno-single-precision-constant>")
add_link_options(-O3 -fno-fast-math -fno-unsafe-math-optimizations)
# These add such code too, and no later flag takes them back in every compiler.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags CXX_FLAGS SHARED_LINKER_FLAGS MODULE_LINKER_FLAGS EXE_LINKER_FLAGS)
  foreach(name CMAKE_${flags} CMAKE_${flags}_${build_type})
    string(REGEX REPLACE "-m(daz-ftz|pc32|pc64|pc80)( |$)" "" ${name} "${${name}}")
  endforeach()
endforeach()

# Not LINKER:, which cuts a path at its commas.
function(ck_export_only target map)
  target_link_options(${target} PRIVATE "SHELL:-Xlinker \"--version-script=${map}\"")
endfunction()

# See scripts/launch.sh for why sources are reached through the build folder.
set(CK_SOURCE_LINKS "${PROJECT_BINARY_DIR}/source")
file(MAKE_DIRECTORY "${CK_SOURCE_LINKS}")
foreach(folder include library)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${CK_SOURCE_LINKS}/${folder}" SYMBOLIC)
endforeach()
set(CK_INCLUDE_DIR "${CK_SOURCE_LINKS}/include")

set(CK_STRIP -s)
if(" ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} " MATCHES " -g[^0]")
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
