// The C interface: devices, their memory and their streams.
#include <cstdlib>
#include <cstring>

#include "cpu/openmp.hpp"
#include "device.hpp"
#include "drivers/hip_search.hpp"

using namespace ck::runtime;

namespace {

constexpr size_t allocation_alignment = 256;

template <class OnCpu, class OnGpu>
ck_status on_device(ck_device id, OnCpu on_cpu, OnGpu on_gpu) {
  return guarded([&] {
    Device& device = Device::find(id);
    if (!device.driver) return on_cpu();
    device.entered([&] { on_gpu(*device.driver); });
  });
}

void nothing() {}

}  // namespace

ck_status ck_set_hip_path(const char* folders) {
  // An earlier one is not freed, as another thread may be reading it.
  return guarded([&] { given_hip_path = new std::string(&required(folders, "folders")); });
}

ck_status ck_use_openmp(ck_openmp_parallel parallel, int (*max_threads)(void)) {
  return guarded([&] { ck::cpu::use_openmp(parallel, max_threads); });
}

ck_status ck_device_count(int32_t platform, int32_t* count) {
  return guarded([&] {
    required(count, "count") = 0;
    *count = platform == CK_CPU ? 1 : driver_of(platform).device_count();
  });
}

ck_status ck_get_device(ck_device device, const ck_device_info** info) {
  return guarded([&] { required(info, "info") = &Device::find(device).info; });
}

ck_status ck_pointer_device(int32_t platform, const void* pointer, ck_device* device) {
  return guarded([&] {
    const int ordinal = platform == CK_CPU || !pointer ? -1 : driver_of(platform).owner_of(pointer);
    required(device, "device") = ordinal < 0 ? 0 : CK_DEVICE(platform, ordinal);
  });
}

ck_status ck_allocate(ck_device device, size_t bytes, void** pointer) {
  const size_t size = bytes ? bytes : 1;  // drivers refuse zero, or answer with null
  return on_device(
      device,
      [&] {
        if (posix_memalign(&required(pointer, "pointer"), allocation_alignment, size) == 0) return;
        fail(CK_OUT_OF_MEMORY, "the host cannot allocate %zu bytes", size);
      },
      [&](Driver& driver) {
        void*& result = required(pointer, "pointer");
        result = driver.allocate(size);
      });
}

ck_status ck_free(ck_device device, void* pointer) {
  if (!pointer) return CK_OK;
  return on_device(
      device, [&] { std::free(pointer); }, [&](Driver& driver) { driver.free(pointer); });
}

ck_status ck_copy(ck_device device, void* to, const void* from, size_t bytes, void* stream) {
  if (bytes == 0) return ck_synchronize(device, stream);
  if (!to || !from) {
    return guarded(
        [] { fail(CK_INVALID_ARGUMENT, "ck_copy needs two pointers that are not null"); });
  }
  return on_device(
      device, [&] { std::memmove(to, from, bytes); },
      [&](Driver& driver) {
        driver.copy_in_order(to, from, bytes, stream);
        driver.synchronize(stream);
      });
}

ck_status ck_stream_create(ck_device device, void** stream) {
  return on_device(
      device, [&] { required(stream, "stream") = nullptr; },
      [&](Driver& driver) {
        void*& result = required(stream, "stream");
        result = driver.create_stream();
      });
}

ck_status ck_stream_destroy(ck_device device, void* stream) {
  if (!stream) return CK_OK;
  return on_device(device, nothing, [&](Driver& driver) { driver.destroy_stream(stream); });
}

ck_status ck_synchronize(ck_device device, void* stream) {
  return on_device(device, nothing, [&](Driver& driver) { driver.synchronize(stream); });
}

ck_status ck_stream_wait(ck_device device, void* stream, void* other) {
  if (stream == other) return CK_OK;
  return on_device(device, nothing, [&](Driver& driver) { driver.wait(stream, other); });
}
