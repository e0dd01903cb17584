// Asks AMD's kernel driver whether HIP was started by an ancestor, before a fork. HIP itself does
// not say: it counts devices as before, and then crashes or runs out of memory.
#pragma once

#include <dirent.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace ck::runtime {

// The kernel answers EBADF to any process but the one that opened the device.
inline bool has_inherited_kfd() {
  constexpr auto get_version = _IOR('K', 1, std::uint32_t[2]);  // AMDKFD_IOC_GET_VERSION
  DIR* descriptors = opendir("/proc/self/fd");
  if (!descriptors) return false;
  bool inherited = false, own = false;
  while (const dirent* entry = readdir(descriptors)) {
    char file[16] = {};
    std::uint32_t version[2];
    if (readlinkat(dirfd(descriptors), entry->d_name, file, sizeof file - 1) < 0) continue;
    if (std::string_view(file) != "/dev/kfd") continue;
    const bool refused = ioctl(std::atoi(entry->d_name), get_version, version) && errno == EBADF;
    (refused ? inherited : own) = true;
  }
  closedir(descriptors);
  return inherited && !own;
}

}  // namespace ck::runtime
