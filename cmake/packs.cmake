# Ends the build with the packs' indexes and the audit, and installs the packs.
list(TRANSFORM CK_PACKS PREPEND "${CK_GENERATED_DIR}/packs/" OUTPUT_VARIABLE pack_folders)
list(TRANSFORM pack_folders APPEND /index.in OUTPUT_VARIABLE index_drafts)
list(TRANSFORM pack_folders APPEND /index.txt OUTPUT_VARIABLE indexes)
set(products "${Python_EXECUTABLE}" -IS "${CK_TOOL_PARENT}/buildcfg/build/damage.py")
add_custom_command(
  OUTPUT audited.stamp
  BYPRODUCTS ${indexes}
  COMMAND "${Python_EXECUTABLE}" -m buildcfg.cli.cmake_steps seal "${PROJECT_BINARY_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E touch "${PROJECT_BINARY_DIR}/audited.stamp"
  COMMAND ${products} record "${PROJECT_BINARY_DIR}"
  DEPENDS ck_units ${CK_PACK_FILES} ${index_drafts} "${CK_GENERATED_DIR}/manifest.json"
    ck_kernels ck-profiler
  WORKING_DIRECTORY "${CK_TOOL_PARENT}"
  COMMENT "Auditing the packs"
  VERBATIM)
add_custom_target(ck_packs ALL DEPENDS audited.stamp)

# Damaged files must be gone before the build tool looks at them. Make looks target by target. Ninja
# looks at everything at once, but first brings the inputs of its own build file up to date; and as
# this one's date never changes, CMake does not run again.
set(check COMMAND ${products} check "${PROJECT_BINARY_DIR}" COMMENT "Checking what is built" VERBATIM)
if(CMAKE_GENERATOR MATCHES "Ninja")
  set(stamp "${CK_TOOLCHAIN_DIR}/checked.stamp")
  file(CONFIGURE OUTPUT "${stamp}" CONTENT "")
  add_custom_command(OUTPUT always ${check})
  set_source_files_properties(always PROPERTIES SYMBOLIC ON)
  add_custom_command(OUTPUT "${stamp}" COMMAND "${CMAKE_COMMAND}" -E true DEPENDS always COMMENT "")
  add_custom_target(ck_check DEPENDS "${stamp}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${stamp}")
else()
  add_custom_target(ck_check ${check})
  add_dependencies(ck_units ck_check)
  add_dependencies(ck_cpu_host ck_check)
endif()

# A pack or unit of an earlier selection would otherwise stay, and be found at run time.
set(installed_packs "${CK_INSTALL_DATADIR}/packs")
if(NOT IS_ABSOLUTE "${installed_packs}")
  set(installed_packs "\${CMAKE_INSTALL_PREFIX}/${installed_packs}")
endif()
install(CODE "
  set(packs \"\$ENV{DESTDIR}${installed_packs}\")
  string(REGEX REPLACE [=[[[*?]]=] [=[[\\0]]=] packs \"\${packs}\")
  file(GLOB stale \"\${packs}/*/index.txt\")
  list(TRANSFORM stale REPLACE \"/index.txt$\" \"\")
  if(stale)
    file(REMOVE_RECURSE \${stale})
  endif()")
install(DIRECTORY ${pack_folders} DESTINATION "${CK_INSTALL_DATADIR}/packs"
  PATTERN index.in EXCLUDE)
install(FILES "${CK_GENERATED_DIR}/manifest.json" DESTINATION "${CK_INSTALL_DATADIR}")

if(NOT CK_WHEEL)
  install(CODE "set(CK_RECORD_DIR [==[${CK_INSTALL_DATADIR}]==])")
  install(SCRIPT cmake/record.cmake)
endif()
