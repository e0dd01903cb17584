// A mock of the functions in hip_api.hpp. test_vendor_interfaces.py holds those to AMD's own.
#include "drivers/hip_api.hpp"
#include "mock_driver.hpp"

namespace hip = ck::runtime::hip;

#define MAY_FAIL() \
  if (const int code = planted_failure()) return mock_last_error = code
#define UNSAFE_IN_CAPTURE() \
  if (destroys_capture()) return mock_last_error = capture_unsupported

extern "C" {

int mock_version = 70000000;
int mock_last_error = 0;

#define DECLARE(result, name, parameters) result name parameters;
CK_HIP_FUNCTIONS(DECLARE)
CK_HIP_OPTIONAL_FUNCTIONS(DECLARE)

const char* hipGetErrorName(int error) { return error == 100 ? "hipErrorNoDevice" : "mockError"; }

int hipGetLastError() { return __atomic_exchange_n(&mock_last_error, 0, __ATOMIC_RELAXED); }

int hipRuntimeGetVersion(int* version) {
  MAY_FAIL();
  *version = mock_version;
  return 0;
}

int hipGetDeviceCount(int* count) {
  MAY_FAIL();
  *count = device_count;
  return device_count ? 0 : hip::no_device;
}

int hipGetDevicePropertiesR0600(hip::DeviceProperties* out, int ordinal) {
  MAY_FAIL();
  *out = {"Mock GPU", {}, 1ul << 34, 64 << 10, {}, 60, {}, {}, {}};
  std::strcpy(out->architecture, architectures[ordinal]);
  return 0;
}

int hipGetDevice(int* ordinal) {
  MAY_FAIL();
  *ordinal = current_device = current_device < 0 ? 0 : current_device;
  return 0;
}

int hipSetDevice(int ordinal) {
  MAY_FAIL();
  current_device = ordinal;
  return 0;
}

int hipPointerGetAttributes(hip::PointerAttributes* out, const void* at) {
  MAY_FAIL();
  if (at != last_allocation) return mock_last_error = hip::invalid_value;
  *out = {hip::memory_type_device, last_allocation_device, nullptr, nullptr, 0, 0};
  return 0;
}

int hipMalloc(void** pointer, std::size_t bytes) {
  MAY_FAIL();
  UNSAFE_IN_CAPTURE();
  *pointer = allocate(bytes);
  return 0;
}

int hipFree(void* pointer) {
  MAY_FAIL();
  UNSAFE_IN_CAPTURE();
  std::free(pointer);
  return 0;
}

int hipMallocAsync(void** pointer, std::size_t, void* stream) {
  MAY_FAIL();
  *pointer = take_workspace(stream);
  return 0;
}

int hipFreeAsync(void*, void* stream) {
  return_workspace(stream);
  MAY_FAIL();
  return 0;
}

int hipMemcpyAsync(void* to, const void* from, std::size_t bytes, int, void* stream) {
  MAY_FAIL();
  note("copy stream=%ld", number(stream));
  std::memcpy(to, from, bytes);
  return 0;
}

int hipStreamCreateWithFlags(void** stream, unsigned) {
  MAY_FAIL();
  *stream = reinterpret_cast<void*>(70);
  return 0;
}

int hipStreamDestroy(void* stream) {
  MAY_FAIL();
  note("destroy stream=%ld", number(stream));
  return 0;
}

int hipStreamSynchronize(void* stream) {
  MAY_FAIL();
  UNSAFE_IN_CAPTURE();
  note("synchronize stream=%ld", number(stream));
  return 0;
}

int hipStreamIsCapturing(void*, int* status) {
  MAY_FAIL();
  *status = mock_capturing;
  return 0;
}

int hipThreadExchangeStreamCaptureMode(int* mode) { return exchange_capture_mode(mode); }

int hipStreamWaitEvent(void* stream, void*, unsigned) {
  MAY_FAIL();
  note("wait stream=%ld", number(stream));
  return 0;
}

int hipEventCreateWithFlags(void** event, unsigned) {
  MAY_FAIL();
  *event = &++mock_events;
  return 0;
}

int hipEventRecord(void*, void* stream) {
  MAY_FAIL();
  note("record stream=%ld", number(stream));
  return 0;
}

int hipEventDestroy(void*) {
  --mock_events;
  MAY_FAIL();
  return 0;
}

int hipModuleLoadData(void** module, const void* image) {
  MAY_FAIL();
  note("load %s device=%d", static_cast<const char*>(image), current_device);
  *module = const_cast<void*>(image);
  return 0;
}

int hipModuleGetFunction(void** function, void*, const char* name) {
  MAY_FAIL();
  *function = make_function(name);
  return 0;
}

int hipModuleLaunchKernel(void* function, unsigned blocks, unsigned, unsigned, unsigned, unsigned,
                          unsigned, unsigned shared_bytes, void* stream, void** parameters,
                          void** extra) {
  MAY_FAIL();
  if (parameters || number(extra[0]) != 1 || number(extra[2]) != 2 || number(extra[4]) != 3)
    return 1;
  return launch(*static_cast<MockFunction*>(function), blocks, shared_bytes, stream) ? 0 : 1;
}
}
