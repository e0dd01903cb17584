// A mock CUDA driver. It is written against NVIDIA's cuda.h, so a wrong symbol, argument or
// enumerator in the runtime's own declarations shows.
#include <cuda.h>
#include <unistd.h>

#include "drivers/cuda_api.hpp"
#include "mock_driver.hpp"

namespace {

template <class... Ours, class... Theirs>
constexpr bool passes_alike(int (*)(Ours...), CUresult (*)(Theirs...)) {
  return ((sizeof(Ours) == sizeof(Theirs)) && ...);
}

#define SAME_AS_NVIDIAS(result, name, parameters) \
  static_assert(passes_alike(static_cast<result(*) parameters>(nullptr), name));
CK_CUDA_FUNCTIONS(SAME_AS_NVIDIAS)
CK_CUDA_OPTIONAL_FUNCTIONS(SAME_AS_NVIDIAS)
static_assert(sizeof(ck::runtime::cuda::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(sizeof(ck::runtime::cuda::PoolProperties) == sizeof(CUmemPoolProps));
static_assert(ck::runtime::cuda::out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(ck::runtime::cuda::no_device == CUDA_ERROR_NO_DEVICE);
static_assert(ck::runtime::cuda::invalid_image == CUDA_ERROR_INVALID_IMAGE);
static_assert(ck::runtime::cuda::no_binary_for_gpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(ck::runtime::cuda::invalid_source == CUDA_ERROR_INVALID_SOURCE);
static_assert(relaxed_mode == CU_STREAM_CAPTURE_MODE_RELAXED);

constexpr int opt_in_bytes = 232448, static_shared_bytes = 1024;
constexpr int first_handle = 40;  // a CUdevice is not its ordinal
pid_t initialised_by = 0;
thread_local int covered_device = -1;

CUcontext context_of(int device) { return reinterpret_cast<CUcontext>(device + 1L); }

}  // namespace

#define MAY_FAIL()                                               \
  if (const int code = planted_failure()) return CUresult(code); \
  if (initialised_by != getpid()) return CUDA_ERROR_NOT_INITIALIZED
#define IN_CONTEXT() \
  MAY_FAIL();        \
  if (current_device < 0) return CUDA_ERROR_INVALID_CONTEXT
#define UNSAFE_IN_CAPTURE() \
  if (destroys_capture()) return CUresult(capture_unsupported)
#define DEMAND(condition) \
  if (!(condition)) return CUDA_ERROR_INVALID_VALUE

extern "C" {

int mock_version = 13000;
int mock_has_pools = 1;
int mock_compute_units = 60;
int mock_compiled_for = 90;
int mock_overlapping_launches = 0;
int mock_load_error = 0;

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "mockError";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (!initialised_by) initialised_by = getpid();
  MAY_FAIL();
  DEMAND(flags == 0);
  return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) {
  MAY_FAIL();
  *version = mock_version;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  MAY_FAIL();
  *count = device_count;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  MAY_FAIL();
  *device = first_handle + ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  MAY_FAIL();
  std::snprintf(name, length, "Mock GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  MAY_FAIL();
  *bytes = 1ul << 34;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  MAY_FAIL();
  const int capability = std::atoi(architectures[device - first_handle] + 3);
  *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT                ? mock_compute_units
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR          ? capability / 10
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR          ? capability % 10
           : attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? opt_in_bytes
           : attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED            ? mock_has_pools
                                                                                : -1;
  DEMAND(*value >= 0);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  MAY_FAIL();
  *context = context_of(device - first_handle);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  MAY_FAIL();
  *context = context_of(current_device);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  MAY_FAIL();
  covered_device = current_device;
  current_device = static_cast<int>(number(context)) - 1;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext*) {
  current_device = covered_device;
  MAY_FAIL();
  DEMAND(capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr pointer) {
  MAY_FAIL();
  const bool known = reinterpret_cast<void*>(pointer) == last_allocation;
  for (unsigned i = 0; i < count; ++i) {
    const bool type = attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    DEMAND(type || attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    *static_cast<int*>(values[i]) = !known ? 0
                                    : type ? CU_MEMORYTYPE_DEVICE
                                           : last_allocation_device;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  IN_CONTEXT();
  UNSAFE_IN_CAPTURE();
  DEMAND(bytes > 0);
  *pointer = number(allocate(bytes));
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  IN_CONTEXT();
  UNSAFE_IN_CAPTURE();
  std::free(reinterpret_cast<void*>(pointer));
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  IN_CONTEXT();
  UNSAFE_IN_CAPTURE();
  if (!mock_has_pools) return CUDA_ERROR_NOT_SUPPORTED;
  CUmemPoolProps wanted{};
  wanted.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  wanted.location.id = current_device;
  DEMAND(std::memcmp(properties, &wanted, sizeof wanted) == 0);
  *pool = reinterpret_cast<CUmemoryPool>(context_of(current_device));
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute attribute, void* value) {
  MAY_FAIL();
  DEMAND(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && *static_cast<cuuint64_t*>(value) > 0);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t, CUmemoryPool pool, CUstream stream) {
  IN_CONTEXT();
  UNSAFE_IN_CAPTURE();
  DEMAND(number(pool) == number(context_of(current_device)));
  *pointer = number(take_workspace(stream));
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr, CUstream stream) {
  return_workspace(stream);
  IN_CONTEXT();
  UNSAFE_IN_CAPTURE();
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  IN_CONTEXT();
  note("copy stream=%ld", number(stream));
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  IN_CONTEXT();
  DEMAND(flags == CU_STREAM_NON_BLOCKING);
  *stream = reinterpret_cast<CUstream>(70);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  IN_CONTEXT();
  note("destroy stream=%ld", number(stream));
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  IN_CONTEXT();
  UNSAFE_IN_CAPTURE();
  note("synchronize stream=%ld", number(stream));
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent, unsigned flags) {
  IN_CONTEXT();
  DEMAND(flags == CU_EVENT_WAIT_DEFAULT);
  note("wait stream=%ld", number(stream));
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return CUresult(exchange_capture_mode(reinterpret_cast<int*>(mode)));
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  IN_CONTEXT();
  *status = mock_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  IN_CONTEXT();
  DEMAND(flags == CU_EVENT_DISABLE_TIMING);
  *event = reinterpret_cast<CUevent>(&++mock_events);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent, CUstream stream) {
  IN_CONTEXT();
  note("record stream=%ld", number(stream));
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent) {
  --mock_events;
  IN_CONTEXT();
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  IN_CONTEXT();
  DEMAND(capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED);
  if (mock_load_error) return CUresult(mock_load_error);
  note("load %s device=%d", static_cast<const char*>(image), current_device);
  *module = static_cast<CUmodule>(const_cast<void*>(image));
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  IN_CONTEXT();
  *function = reinterpret_cast<CUfunction>(make_function(name));
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  IN_CONTEXT();
  const bool version = attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION;
  DEMAND(version || attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  *value = version ? mock_compiled_for : static_shared_bytes;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  IN_CONTEXT();
  DEMAND(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  DEMAND(value + static_shared_bytes <= opt_in_bytes);
  reinterpret_cast<MockFunction*>(function)->shared_limit = value;
  return CUDA_SUCCESS;
}

// The demands of these three are those that cuda.h documents.
static CUresult encode(CUtensorMap* map, CUtensorMapDataType element, cuuint32_t rank, void* data,
                       const cuuint64_t* size, const cuuint64_t* strides, cuuint32_t line,
                       CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                       CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  IN_CONTEXT();
  DEMAND(number(map) % alignof(CUtensorMap) == 0 && number(data) % 16 == 0 && rank >= 1 &&
         rank <= 5);
  DEMAND(element == CU_TENSOR_MAP_DATA_TYPE_UINT8 || element == CU_TENSOR_MAP_DATA_TYPE_UINT16);
  const cuuint32_t line_bytes = element == CU_TENSOR_MAP_DATA_TYPE_UINT8 ? line : 2 * line;
  DEMAND(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE);
  DEMAND(swizzle == CU_TENSOR_MAP_SWIZZLE_128B && line_bytes <= 128 && line_bytes % 16 == 0);
  DEMAND(promotion == CU_TENSOR_MAP_L2_PROMOTION_L2_128B &&
         fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  for (cuuint32_t axis = 0; axis < rank; ++axis) {
    DEMAND(size[axis] > 0);
    DEMAND(axis == 0 || (strides[axis - 1] % 16 == 0 && strides[axis - 1] >> 40 == 0));
  }
  note("encode %lux%lu", size[0], size[1]);
  std::memset(map, 'm', sizeof *map);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType element, cuuint32_t rank,
                                void* data, const cuuint64_t* size, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  for (cuuint32_t axis = 0; axis < rank; ++axis) {
    DEMAND(box[axis] > 0 && box[axis] <= 256 && steps[axis] == 1);
  }
  return encode(map, element, rank, data, size, strides, box[0], interleave, swizzle, promotion,
                fill);
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* map, CUtensorMapDataType element, cuuint32_t rank,
                                 void* data, const cuuint64_t* size, const cuuint64_t* strides,
                                 const int* lower, const int* upper, cuuint32_t channels,
                                 cuuint32_t pixels, const cuuint32_t* steps,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  DEMAND(rank == 4 && pixels <= 1024);
  for (int axis = 0; axis < 2; ++axis) {
    DEMAND(lower[axis] >= -128 && lower[axis] <= 127 && upper[axis] >= -128 && upper[axis] <= 127);
    DEMAND(long(size[1 + axis]) + upper[axis] > lower[axis]);
    DEMAND(steps[1 + axis] >= 1 && steps[1 + axis] <= 8);
  }
  return encode(map, element, rank, data, size, strides, channels, interleave, swizzle, promotion,
                fill);
}

CUresult cuLaunchKernel(CUfunction handle, unsigned blocks, unsigned, unsigned, unsigned, unsigned,
                        unsigned, unsigned shared_bytes, CUstream stream, void** parameters,
                        void** extra) {
  IN_CONTEXT();
  DEMAND(parameters && !extra);
  const MockFunction& function = *reinterpret_cast<MockFunction*>(handle);
  const char* arguments = static_cast<const char*>(parameters[0]);
  if (std::strcmp(function.name, "ck_wgmma") == 0)
    DEMAND(arguments[0] == 'm' && arguments[255] == 'm');
  DEMAND(launch(function, blocks, shared_bytes, stream));
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction handle, void** parameters,
                          void** extra) {
  DEMAND(config->numAttrs == 1 || config->numAttrs == 2);
  DEMAND(config->attrs->value.programmaticStreamSerializationAllowed == 1);
  DEMAND(config->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  if (config->numAttrs == 2) {
    const auto& cluster = config->attrs[1].value.clusterDim;
    DEMAND(config->attrs[1].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    DEMAND(config->gridDimX % cluster.x == 0 && cluster.y == 1 && cluster.z == 1);
  }
  ++mock_overlapping_launches;
  return cuLaunchKernel(handle, config->gridDimX, config->gridDimY, config->gridDimZ,
                        config->blockDimX, config->blockDimY, config->blockDimZ,
                        config->sharedMemBytes, config->hStream, parameters, extra);
}
}
