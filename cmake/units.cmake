# One command for each GPU unit, and one module for each CPU unit. CK_UNIT_ORDER has the longest
# first, and Ninja starts them in the order in which they are written.

# The user's flags come later, and win. A unit uses no C++ library, and the link flags keep it small.
string(PREPEND CMAKE_CXX_FLAGS "-O3 -fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables ")
if(NOT CK_MANYLINUX)
  string(PREPEND CMAKE_MODULE_LINKER_FLAGS
    "-nostartfiles -Wl,--as-needed -Wl,-z,noseparate-code -Wl,-z,norelro ")
endif()
file(CONFIGURE OUTPUT "${CK_TOOLCHAIN_DIR}/unit.map" CONTENT "{ global: ck_*; local: *; };\n")

function(ck_add_cpu_unit unit source file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM name)
  add_library(${unit} MODULE "${CK_GENERATED_DIR}/${source}")
  target_include_directories(${unit} PRIVATE "${CK_INCLUDE_DIR}" "${CK_SOURCE_LINKS}/library")
  target_compile_options(${unit} PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=off)
  # Stripped in every install: stripping later would break the checksum in the pack's index.
  target_link_options(${unit} PRIVATE ${CK_STRIP})
  ck_export_only(${unit} "${CK_TOOLCHAIN_DIR}/unit.map")
  # The empty expression keeps generators from adding a folder for the configuration.
  set_target_properties(${unit} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} DEFINE_SYMBOL ""
    LIBRARY_OUTPUT_DIRECTORY "${CK_GENERATED_DIR}/${folder}$<0:>")
endfunction()

function(ck_add_gpu_unit unit source file pack)
  set(compiler "${CK_TOOLCHAIN_DIR}/ck-${CK_PLATFORM_${pack}}-clang++")
  set(object "objects/${unit}.o")
  if(CK_PLATFORM_${pack} STREQUAL "amd")
    set(finish "${compiler}" --link "${object}" -o "generated/${file}")
  else()
    set(finish "${CMAKE_COMMAND}" -E rename "${object}" "generated/${file}")
  endif()
  if(CMAKE_JOB_POOL_COMPILE)
    set(pool JOB_POOL ${CMAKE_JOB_POOL_COMPILE})
  endif()
  add_custom_command(
    OUTPUT "${CK_GENERATED_DIR}/${file}"
    COMMAND "${CK_TOOLCHAIN_DIR}/ck-launch" "${compiler}" ${CK_FLAGS_${pack}}
      -Isource/include -Isource/library
      -MD -MF "objects/${unit}.d" -MT "generated/${file}" -c "generated/${source}" -o "${object}"
    COMMAND ${finish}
    DEPENDS "${CK_GENERATED_DIR}/${source}" "${compiler}"
    DEPFILE "${PROJECT_BINARY_DIR}/objects/${unit}.d"
    COMMENT "Compiling unit ${unit}"
    ${pool} VERBATIM)
endfunction()

function(ck_add_units)
  foreach(unit source file IN ZIP_LISTS CK_UNITS CK_UNIT_SOURCES CK_UNIT_FILES)
    set(source_${unit} "${source}")
    set(file_${unit} "${file}")
  endforeach()
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/objects")
  set(gpu_files "")
  set(cpu_units "")
  foreach(unit pack IN ZIP_LISTS CK_UNIT_ORDER CK_UNIT_ORDER_PACKS)
    if(CK_PLATFORM_${pack} STREQUAL "cpu")
      ck_add_cpu_unit(${unit} "${source_${unit}}" "${file_${unit}}")
      list(APPEND cpu_units ${unit})
    else()
      ck_add_gpu_unit(${unit} "${source_${unit}}" "${file_${unit}}" ${pack})
      list(APPEND gpu_files "${CK_GENERATED_DIR}/${file_${unit}}")
    endif()
  endforeach()
  # As sources they keep their order; CMake would sort dependencies.
  add_custom_target(ck_gpu_units ALL SOURCES ${gpu_files})
  set(CK_UNIT_DEPENDS ck_gpu_units ${gpu_files} ${cpu_units} PARENT_SCOPE)
endfunction()

ck_add_units()
