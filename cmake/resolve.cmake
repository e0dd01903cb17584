# Hands the -D settings to buildcfg, which writes the generated tree and checks the toolchain.
# An empty setting counts as unset.
set(DTYPES "" CACHE STRING "Data types, such as fp16;bf16")
set(GPU_TARGETS "" CACHE STRING "Targets, such as cpu;gfx11")
set(OPS "" CACHE STRING "Ops, groups or globs")
set(CK_CONFIG "" CACHE FILEPATH "A config file in place of the project's ck.toml")
set(CK_PRESET "" CACHE STRING "A preset of the config file")
set(CK_LAYOUTS "" CACHE STRING "Layouts")
set(CK_FAMILIES "" CACHE STRING "Instruction families")
set(CK_AXIS "" CACHE STRING "Axes, such as head_dim=64,128")
set(CK_EXCLUDE "" CACHE STRING "Rules, such as op=conv_bwd,dtype=int8")
set(CK_INCLUDE "" CACHE STRING "Rules that add instances")
set(CK_NO_RULES OFF CACHE BOOL "Drop the rules of the config file")
set(CK_LOCKED OFF CACHE BOOL "Refuse to build what ck.lock does not list")
set(CK_GPU_COMPILER "" CACHE STRING "A clang for GPU units, in place of the pinned one")
set(CK_COMPILER_CACHE "" CACHE STRING "ccache, sccache or none; by default, whichever is there")
set(CK_DISTCC_HOSTS "" CACHE STRING "A distcc farm, written as for DISTCC_HOSTS")

string(REGEX MATCH "[:#]" sign "${PROJECT_SOURCE_DIR}${PROJECT_BINARY_DIR}")
if(sign AND CMAKE_GENERATOR MATCHES "Makefiles")
  message(FATAL_ERROR "Make cannot build where a path holds '${sign}': use -G Ninja")
endif()

set(Python_FIND_UNVERSIONED_NAMES FIRST)  # the python3 that the user runs pip with
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)

# The sources in a wheel lie inside the package; those of a checkout lie beside it.
set(CK_TOOL_PARENT "${PROJECT_SOURCE_DIR}")
if(NOT EXISTS "${CK_TOOL_PARENT}/buildcfg")
  cmake_path(SET CK_TOOL_PARENT NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
endif()

# Sets `result` to the value of the first of the named settings that has one.
function(ck_first_setting result)
  set(chosen "")
  foreach(name IN LISTS ARGN)
    if("${${name}}" STREQUAL "")
      continue()
    elseif(chosen STREQUAL "")
      set(chosen ${name})
    elseif(NOT "${${name}}" STREQUAL "${${chosen}}")
      message(WARNING "${name} is not used, because ${chosen} is set")
    endif()
  endforeach()
  set(${result} "${${chosen}}" PARENT_SCOPE)
endfunction()

function(ck_resolve)
  ck_first_setting(dtypes DTYPES CK_DTYPES)
  ck_first_setting(ops OPS CK_OPS)
  ck_first_setting(targets GPU_TARGETS CK_GPU_TARGETS AMDGPU_TARGETS GPU_ARCHS)
  set(switches "")
  if(CK_NO_RULES)
    list(APPEND switches --no-rules)
  endif()
  if(CK_LOCKED)
    list(APPEND switches --locked)
  endif()
  set(config "${CK_CONFIG}")
  if(config STREQUAL "")
    set(config "${PROJECT_SOURCE_DIR}/ck.toml")
  endif()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -m buildcfg.cli.cmake_steps configure "${PROJECT_BINARY_DIR}"
      "--config=${config}" "--preset=${CK_PRESET}" "--dtypes=${dtypes}" "--gpu-targets=${targets}"
      "--ops=${ops}" "--layouts=${CK_LAYOUTS}" "--families=${CK_FAMILIES}" "--axis=${CK_AXIS}"
      "--exclude=${CK_EXCLUDE}" "--include=${CK_INCLUDE}" "--gpu-compiler=${CK_GPU_COMPILER}"
      "--compiler-cache=${CK_COMPILER_CACHE}" "--distcc-hosts=${CK_DISTCC_HOSTS}" ${switches}
    WORKING_DIRECTORY "${CK_TOOL_PARENT}"
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "buildcfg, run by ${Python_EXECUTABLE}, stopped with the error above")
  endif()
endfunction()

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import bs4, elftools, msgpack, pydantic, rich, tomli"
  RESULT_VARIABLE CK_IMPORT_STATUS ERROR_QUIET)
if(NOT CK_IMPORT_STATUS EQUAL 0)
  message(FATAL_ERROR
    "buildcfg lacks packages that it needs. Choose another Python with -DPython_EXECUTABLE, or run\n"
    "  ${Python_EXECUTABLE} -m pip install beautifulsoup4 msgpack pydantic pyelftools rich tomli")
endif()
ck_resolve()

include("${CK_TOOLCHAIN_DIR}/inputs.cmake")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CK_INPUT_FILES})

# Ninja's own default counts cores only.
set_property(GLOBAL APPEND PROPERTY JOB_POOLS ck_compile=${CK_JOB_LIMIT})
if(NOT DEFINED CMAKE_JOB_POOL_COMPILE)
  set(CMAKE_JOB_POOL_COMPILE ck_compile)
endif()
