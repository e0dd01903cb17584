# Ends an install with the list of its files and their checksums, which `buildcfg audit` reads.
cmake_path(ABSOLUTE_PATH CK_RECORD_DIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/")
cmake_path(ABSOLUTE_PATH CK_RECORD_DIR NORMALIZE)  # --prefix may be relative
cmake_path(GET CK_RECORD_DIR PARENT_PATH base)
set(rows "")
foreach(file IN LISTS CMAKE_INSTALL_MANIFEST_FILES)
  # A project that holds this one as a subdirectory has its own files in that list.
  if(file MATCHES "(/ck_kernels/.*|/libck_kernels[^/]*|/ck-profiler)$")
    file(SHA256 "$ENV{DESTDIR}${file}" checksum)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${base}")
    string(APPEND rows "\"${file}\",${checksum},\n")
  endif()
endforeach()
file(WRITE "$ENV{DESTDIR}${CK_RECORD_DIR}/RECORD" "${rows}ck_kernels/RECORD,,\n")
file(CHMOD "$ENV{DESTDIR}${CK_RECORD_DIR}/RECORD"
  PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${CK_RECORD_DIR}/RECORD")
