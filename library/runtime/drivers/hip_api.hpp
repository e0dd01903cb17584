// The part of HIP's C interface that the runtime uses, as of ROCm 6. Every function returns a
// hipError_t; handles are opaque pointers.
#pragma once

#include <cstddef>

namespace ck::runtime::hip {

inline constexpr int success = 0, invalid_value = 1, out_of_memory = 2, no_device = 100;
inline constexpr int memcpy_default = 4, capture_none = 0, capture_mode_relaxed = 2;
inline constexpr int memory_type_device = 2, memory_type_managed = 3;
inline constexpr unsigned stream_non_blocking = 1, event_disable_timing = 2;

// The markers in the `extra` argument of a launch: {pointer, arguments, size, &bytes, end}.
inline constexpr std::size_t launch_buffer_pointer = 1, launch_buffer_size = 2, launch_end = 3;

// hipRuntimeGetVersion gives major * 10^7 + minor * 10^5 + patch.
inline constexpr int first_version_with_generic_targets = 60400000;

// hipDeviceProp_tR0600
struct DeviceProperties {
  char name[256];
  char unread_1[32];
  std::size_t total_memory;
  std::size_t shared_memory_per_block;
  char unread_2[84];
  int multiprocessor_count;
  char unread_3[768];
  char architecture[256];  // gcnArchName
  char unread_4[56];
};
static_assert(sizeof(DeviceProperties) == 1472);

// hipPointerAttribute_t
struct PointerAttributes {
  int type;
  int device;
  void* device_pointer;
  void* host_pointer;
  int is_managed;
  unsigned allocation_flags;
};

// X(result, name, parameters)
// clang-format off
#define CK_HIP_FUNCTIONS(X)                                                                       \
  X(const char*, hipGetErrorName, (int error))                                                    \
  X(int, hipGetLastError, ())                                                                     \
  X(int, hipRuntimeGetVersion, (int* version))                                                    \
  X(int, hipGetDeviceCount, (int* count))                                                         \
  X(int, hipGetDevicePropertiesR0600, (::ck::runtime::hip::DeviceProperties* out, int ordinal))   \
  X(int, hipGetDevice, (int* ordinal))                                                            \
  X(int, hipSetDevice, (int ordinal))                                                             \
  X(int, hipPointerGetAttributes, (::ck::runtime::hip::PointerAttributes* out, const void* at))   \
  X(int, hipMalloc, (void** pointer, std::size_t bytes))                                          \
  X(int, hipFree, (void* pointer))                                                                \
  X(int, hipMallocAsync, (void** pointer, std::size_t bytes, void* stream))                       \
  X(int, hipFreeAsync, (void* pointer, void* stream))                                             \
  X(int, hipMemcpyAsync, (void* to, const void* from, std::size_t bytes, int kind, void* stream)) \
  X(int, hipStreamCreateWithFlags, (void** stream, unsigned flags))                               \
  X(int, hipStreamDestroy, (void* stream))                                                        \
  X(int, hipStreamSynchronize, (void* stream))                                                    \
  X(int, hipStreamIsCapturing, (void* stream, int* status))                                       \
  X(int, hipStreamWaitEvent, (void* stream, void* event, unsigned flags))                         \
  X(int, hipEventCreateWithFlags, (void** event, unsigned flags))                                 \
  X(int, hipEventRecord, (void* event, void* stream))                                             \
  X(int, hipEventDestroy, (void* event))                                                          \
  X(int, hipModuleLoadData, (void** module, const void* image))                                   \
  X(int, hipModuleGetFunction, (void** function, void* module, const char* name))                 \
  X(int, hipModuleLaunchKernel,                                                                   \
    (void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,         \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** parameters,  \
     void** extra))

// Those that the runtime can do without, as it must under an emulator's library.
#define CK_HIP_OPTIONAL_FUNCTIONS(X) X(int, hipThreadExchangeStreamCaptureMode, (int* mode))
// clang-format on

}  // namespace ck::runtime::hip
