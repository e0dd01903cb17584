# Runs buildcfg's recipes: one for each unit, and for each kind that a pack brings. The longest come
# first, and Ninja starts them in the order in which they are written.

# What the recipes leave open: the host compiler, with all that CMake would pass to it.
set(for_compiler "${CMAKE_CXX_COMPILER_ARG1}")
foreach(option TARGET EXTERNAL_TOOLCHAIN)
  if(CMAKE_CXX_COMPILER_${option} AND CMAKE_CXX_COMPILE_OPTIONS_${option})
    string(APPEND for_compiler
      " \"${CMAKE_CXX_COMPILE_OPTIONS_${option}}${CMAKE_CXX_COMPILER_${option}}\"")
  endif()
endforeach()
if(CMAKE_SYSROOT)
  string(APPEND for_compiler " \"--sysroot=${CMAKE_SYSROOT}\"")
endif()
separate_arguments(CK_CXX UNIX_COMMAND "${for_compiler}")
list(PREPEND CK_CXX "${CMAKE_CXX_COMPILER}")
separate_arguments(CK_CXX_FLAGS UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
separate_arguments(CK_LINK_FLAGS UNIX_COMMAND
  "${CMAKE_MODULE_LINKER_FLAGS} ${CMAKE_MODULE_LINKER_FLAGS_${build_type}}")

function(ck_recipe label file depfile)
  cmake_parse_arguments(PARSE_ARGV 3 recipe "" "" "INPUTS;COMPILE;FINISH")
  list(TRANSFORM recipe_INPUTS PREPEND "${PROJECT_BINARY_DIR}/")
  if(CMAKE_JOB_POOL_COMPILE)
    set(pool JOB_POOL ${CMAKE_JOB_POOL_COMPILE})
  endif()
  add_custom_command(
    OUTPUT "${PROJECT_BINARY_DIR}/${file}"
    COMMAND ${recipe_COMPILE}
    COMMAND ${recipe_FINISH}
    DEPENDS ${recipe_INPUTS}
    DEPFILE "${PROJECT_BINARY_DIR}/${depfile}"
    COMMENT "Compiling ${label}"
    ${pool} VERBATIM)
  set_property(DIRECTORY APPEND PROPERTY CK_PACK_FILES "${PROJECT_BINARY_DIR}/${file}")
endfunction()

include("${CK_TOOLCHAIN_DIR}/recipes.cmake")
get_directory_property(CK_PACK_FILES CK_PACK_FILES)
# As sources they keep their order; CMake would sort dependencies.
add_custom_target(ck_units ALL SOURCES ${CK_PACK_FILES})
