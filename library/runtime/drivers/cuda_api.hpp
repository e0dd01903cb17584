// The part of the CUDA driver's C interface that the runtime uses, as of CUDA 12.0. Every function
// returns a CUresult; handles and device addresses are 64-bit values, written here as pointers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ck::runtime::cuda {

inline constexpr int success = 0, out_of_memory = 2, not_initialized = 3, no_device = 100;
inline constexpr int invalid_image = 200, no_binary_for_gpu = 209, invalid_source = 300;
inline constexpr int device_multiprocessor_count = 16, device_major = 75, device_minor = 76;
inline constexpr int device_max_shared_bytes_opt_in = 97, device_has_memory_pools = 115;
inline constexpr int function_static_shared_bytes = 1, function_max_dynamic_shared_bytes = 8;
inline constexpr int function_ptx_version = 5;
inline constexpr int launch_cluster_dimension = 4, launch_programmatic_serialization = 6;
inline constexpr int pointer_memory_type = 2, pointer_device_ordinal = 9, memory_type_device = 2;
inline constexpr int pool_release_threshold = 4, allocation_pinned = 1, location_device = 1;
inline constexpr unsigned stream_non_blocking = 1, event_disable_timing = 2;
inline constexpr int capture_none = 0, capture_mode_relaxed = 2;
inline constexpr int map_uint8 = 0, map_uint16 = 1, map_no_interleave = 0,
                     map_swizzle_128_bytes = 3;
inline constexpr int map_promote_128_bytes = 2, map_fill_with_zeros = 0;

// CUmemPoolProps
struct PoolProperties {
  int allocation_type;
  int handle_types;
  int location_type;
  int location_id;
  std::uint64_t zeros[9];
};

// CUlaunchAttribute
struct LaunchAttribute {
  int id;
  alignas(8) int value[16];
};

// CUlaunchConfig
struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

// X(result, name, parameters)
// clang-format off
#define CK_CUDA_FUNCTIONS(X)                                                                      \
  X(int, cuGetErrorName, (int error, const char** name))                                          \
  X(int, cuInit, (unsigned flags))                                                                \
  X(int, cuDriverGetVersion, (int* version))                                                      \
  X(int, cuDeviceGetCount, (int* count))                                                          \
  X(int, cuDeviceGet, (int* device, int ordinal))                                                 \
  X(int, cuDeviceGetName, (char* name, int length, int device))                                   \
  X(int, cuDeviceTotalMem_v2, (std::size_t* bytes, int device))                                   \
  X(int, cuDeviceGetAttribute, (int* value, int attribute, int device))                           \
  X(int, cuDevicePrimaryCtxRetain, (void** context, int device))                                  \
  X(int, cuCtxGetCurrent, (void** context))                                                       \
  X(int, cuCtxPushCurrent_v2, (void* context))                                                    \
  X(int, cuCtxPopCurrent_v2, (void** context))                                                    \
  X(int, cuPointerGetAttributes, (unsigned count, int* attributes, void** values, const void* at))\
  X(int, cuMemAlloc_v2, (void** pointer, std::size_t bytes))                                      \
  X(int, cuMemFree_v2, (void* pointer))                                                           \
  X(int, cuMemPoolCreate, (void** pool, const ::ck::runtime::cuda::PoolProperties* properties))   \
  X(int, cuMemPoolSetAttribute, (void* pool, int attribute, void* value))                         \
  X(int, cuMemAllocFromPoolAsync, (void** pointer, std::size_t bytes, void* pool, void* stream))  \
  X(int, cuMemFreeAsync, (void* pointer, void* stream))                                           \
  X(int, cuMemcpyAsync, (void* to, const void* from, std::size_t bytes, void* stream))            \
  X(int, cuStreamCreate, (void** stream, unsigned flags))                                         \
  X(int, cuStreamDestroy_v2, (void* stream))                                                      \
  X(int, cuStreamSynchronize, (void* stream))                                                     \
  X(int, cuStreamIsCapturing, (void* stream, int* status))                                        \
  X(int, cuStreamWaitEvent, (void* stream, void* event, unsigned flags))                          \
  X(int, cuThreadExchangeStreamCaptureMode, (int* mode))                                          \
  X(int, cuEventCreate, (void** event, unsigned flags))                                           \
  X(int, cuEventRecord, (void* event, void* stream))                                              \
  X(int, cuEventDestroy_v2, (void* event))                                                        \
  X(int, cuModuleLoadData, (void** module, const void* image))                                    \
  X(int, cuModuleGetFunction, (void** function, void* module, const char* name))                  \
  X(int, cuFuncGetAttribute, (int* value, int attribute, void* function))                         \
  X(int, cuFuncSetAttribute, (void* function, int attribute, int value))                          \
  X(int, cuTensorMapEncodeTiled,                                                                  \
    (void* map, int element, std::uint32_t rank, void* data, const std::uint64_t* size,           \
     const std::uint64_t* stride_bytes, const std::uint32_t* box, const std::uint32_t* steps,     \
     int interleave, int swizzle, int promotion, int fill))                                       \
  X(int, cuTensorMapEncodeIm2col,                                                                 \
    (void* map, int element, std::uint32_t rank, void* data, const std::uint64_t* size,           \
     const std::uint64_t* stride_bytes, const int* lower_corner, const int* upper_corner,         \
     std::uint32_t channels, std::uint32_t pixels, const std::uint32_t* steps, int interleave,    \
     int swizzle, int promotion, int fill))                                                       \
  X(int, cuLaunchKernel,                                                                          \
    (void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,         \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** parameters,  \
     void** extra))

#define CK_CUDA_OPTIONAL_FUNCTIONS(X)                                                             \
  X(int, cuLaunchKernelEx,                                                                        \
    (const ::ck::runtime::cuda::LaunchConfig* config, void* function, void** parameters,          \
     void** extra))
// clang-format on

}  // namespace ck::runtime::cuda
