// Preloaded, this library stands in for AMD's kernel driver, so that the real HIP runs without a
// GPU. This file makes up the driver's files. No real device is opened, even where there is one.
//
// KFD_TOPOLOGY names the folder that takes the place of the driver's in /sys.
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <dirent.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <string>

#include "requests.hpp"

#define NEXT(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

namespace {

struct Descriptor {
  pid_t opener;  // zero for a real file
  bool is_kfd;
} descriptors[1024];

Descriptor* made_up(int number) {
  const bool listed = number >= 0 && number < int(std::size(descriptors));
  return listed && descriptors[number].opener ? &descriptors[number] : nullptr;
}

int make_up(bool is_kfd) {
  const int number = memfd_create("stand-in", MFD_CLOEXEC);
  if (number < 0 || number >= int(std::size(descriptors))) std::abort();
  descriptors[number] = {getpid(), is_kfd};
  return number;
}

std::string redirected(std::string path) {
  const std::string topology = "/sys/devices/virtual/kfd/kfd/topology";
  return path.starts_with(topology) ? path.replace(0, topology.size(), getenv("KFD_TOPOLOGY"))
                                    : path;
}

}  // namespace

extern "C" {

FILE* fopen(const char* path, const char* mode) {
  return NEXT(fopen)(redirected(path).c_str(), mode);
}
FILE* fopen64(const char* path, const char* mode) { return fopen(path, mode); }
DIR* opendir(const char* path) { return NEXT(opendir)(redirected(path).c_str()); }

int open(const char* path, int flags, ...) {
  const std::string_view name = path;
  if (name == "/dev/kfd" || name.starts_with("/dev/dri/")) return make_up(name == "/dev/kfd");
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return NEXT(open)(path, flags, mode);
}
int open64(const char*, int, ...) __attribute__((alias("open")));

int close(int number) {
  if (Descriptor* descriptor = made_up(number)) *descriptor = {};
  return NEXT(close)(number);
}

// For the links in /proc/self/fd.
ssize_t readlinkat(int folder, const char* name, char* target, size_t room) noexcept {
  const Descriptor* descriptor = made_up(std::atoi(name));
  if (descriptor && descriptor->is_kfd) return std::string_view("/dev/kfd").copy(target, room);
  return NEXT(readlinkat)(folder, name, target, room);
}

// Device memory and doorbells are plain memory.
void* mmap(void* at, size_t bytes, int access, int flags, int number, off_t offset) noexcept {
  if (!made_up(number)) return NEXT(mmap)(at, bytes, access, flags, number, offset);
  const int plain = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (flags & MAP_FIXED);
  return NEXT(mmap)(at, bytes, PROT_READ | PROT_WRITE, plain, -1, 0);
}
void* mmap64(void*, size_t, int, int, int, off64_t) noexcept __attribute__((alias("mmap")));

int ioctl(int number, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* arguments = va_arg(rest, void*);
  va_end(rest);
  const Descriptor* descriptor = made_up(number);
  if (!descriptor) return NEXT(ioctl)(number, request, arguments);
  if (descriptor->opener != getpid()) return errno = EBADF, -1;  // as in the kernel's kfd_ioctl
  if (descriptor->is_kfd) standin::serve(request, arguments);
  return 0;
}

// What ROCm asks of libdrm.
int drmOpenRender(int) { return make_up(false); }
int drmClose(int number) { return close(number); }
int amdgpu_device_deinitialize(amdgpu_device_handle) { return 0; }
int amdgpu_device_get_fd(amdgpu_device_handle) { return make_up(false); }
const char* amdgpu_get_marketing_name(amdgpu_device_handle) { return "Stand-in GPU"; }

int amdgpu_device_initialize(int number, uint32_t*, uint32_t*, amdgpu_device_handle* device) {
  *device = reinterpret_cast<amdgpu_device_handle>(made_up(number));
  return 0;
}

int amdgpu_query_gpu_info(amdgpu_device_handle, amdgpu_gpu_info* info) {
  *info = {};
  info->family_id = AMDGPU_FAMILY_NV;
  info->gpu_counter_freq = 100'000;  // kHz
  return 0;
}
}
