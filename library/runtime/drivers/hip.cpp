#include "drivers/driver.hpp"
#include "drivers/hip_api.hpp"
#include "drivers/hip_search.hpp"
#include "drivers/kept_blocks.hpp"
#include "drivers/kfd.hpp"
#include "drivers/library.hpp"
#include "drivers/opening.hpp"
#include "drivers/relaxed_capture.hpp"
#include "error.hpp"

namespace ck::runtime {
namespace {

class HipDriver final : public Driver {
 public:
  static constexpr char name[] = "HIP";

  HipDriver()
      : library_(
            {"CK_HIP_LIBRARY", "libamdhip64", "hipGetDevicePropertiesR0600", "ROCm 6 or later"},
            hip_candidates()) {
    CK_HIP_FUNCTIONS(CK_DRIVER_BIND)
    CK_HIP_OPTIONAL_FUNCTIONS(CK_DRIVER_BIND_IF_PRESENT)
    if (library_.was_loaded() && has_inherited_kfd()) refuse_forked_child(CK_NO_DEVICE, name);
    library_.require_same_copy();
    if (const int code = hipGetDeviceCount(&count_); code != hip::success || count_ <= 0) {
      hipGetLastError();
      fail(CK_NO_DEVICE, "HIP finds no AMD GPU (%s)", error_name(code ? code : hip::no_device));
    }
  }

  int device_count() override { return count_; }

  DeviceFacts describe(int ordinal) override {
    Opening<HipDriver>::require_own_process();
    hip::DeviceProperties properties{};
    int version = 0;
    CK_CHECKED(hipGetDevicePropertiesR0600, &properties, ordinal);
    CK_CHECKED(hipRuntimeGetVersion, &version);
    DeviceFacts facts;
    facts.name = format("%.255s", properties.name);
    facts.architecture = format("%.255s", properties.architecture);
    facts.memory_bytes = properties.total_memory;
    facts.shape = {properties.multiprocessor_count,
                   static_cast<int>(properties.shared_memory_per_block)};
    if (version < hip::first_version_with_generic_targets) {
      facts.generic_obstacle = format("generic targets need ROCm 6.4 or later, and this is %d.%d",
                                      version / 10000000, version / 100000 % 100);
    }
    return facts;
  }

  int owner_of(const void* pointer) override {
    require_usable();
    hip::PointerAttributes attributes{};
    const int code = hipPointerGetAttributes(&attributes, pointer);
    if (code == hip::invalid_value) {  // how some releases answer for host memory
      hipGetLastError();
      return -1;
    }
    check(code, "hipPointerGetAttributes");
    const bool on_device = attributes.type == hip::memory_type_device ||
                           attributes.type == hip::memory_type_managed || attributes.is_managed;
    return on_device ? attributes.device : -1;
  }

  int enter(int ordinal) override {
    require_usable();
    int previous = 0;
    CK_CHECKED(hipGetDevice, &previous);
    if (previous == ordinal) return unchanged;
    CK_CHECKED(hipSetDevice, ordinal);
    return previous;
  }

  void leave(int previous) override { CK_CHECKED(hipSetDevice, previous); }

  void* allocate(std::size_t bytes) override {
    const RelaxedCapture relaxed = relax();
    void* pointer = nullptr;
    CK_CHECKED(hipMalloc, &pointer, bytes);
    return pointer;
  }

  void free(void* pointer) override {
    const RelaxedCapture relaxed = relax();
    CK_CHECKED(hipFree, pointer);
  }

  // Kernels that write to fresh memory from hipMallocAsync are reported to lose their stores on
  // RDNA chips with ROCm 7.2 (github.com/ROCm/rocm-systems/issues/10943, ROCm/clr/pull/288). So it
  // serves only a graph that is being captured, which must own its memory.
  void* allocate_in_order(int ordinal, std::size_t bytes, void* stream) override {
    int capture = hip::capture_none;
    CK_CHECKED(hipStreamIsCapturing, stream, &capture);
    if (capture != hip::capture_none) {
      void* pointer = nullptr;
      CK_CHECKED(hipMallocAsync, &pointer, bytes, stream);
      return pointer;
    }
    return kept_.lend(ordinal, stream, bytes, [&](std::size_t size) { return allocate(size); });
  }

  void free_in_order(void* pointer, void* stream) override {
    if (!kept_.take_back(pointer)) CK_CHECKED(hipFreeAsync, pointer, stream);
  }

  void copy_in_order(void* to, const void* from, std::size_t bytes, void* stream) override {
    CK_CHECKED(hipMemcpyAsync, to, from, bytes, hip::memcpy_default, stream);
  }

  void* create_stream() override {
    void* stream = nullptr;
    CK_CHECKED(hipStreamCreateWithFlags, &stream, hip::stream_non_blocking);
    return stream;
  }

  void destroy_stream(void* stream) override { CK_CHECKED(hipStreamDestroy, stream); }
  void synchronize(void* stream) override {
    const RelaxedCapture relaxed = relax();
    CK_CHECKED(hipStreamSynchronize, stream);
  }

  void wait(void* stream, void* other) override {
    void* event = nullptr;
    CK_CHECKED(hipEventCreateWithFlags, &event, hip::event_disable_timing);
    then_always(
        [&] {
          CK_CHECKED(hipEventRecord, event, other);
          CK_CHECKED(hipStreamWaitEvent, stream, event, 0);
        },
        [&] { CK_CHECKED(hipEventDestroy, event); });
  }

  void* load_module(const void* image) override {
    const RelaxedCapture relaxed = relax();
    void* module = nullptr;
    CK_CHECKED(hipModuleLoadData, &module, image);
    return module;
  }

  void* find_function(void* module, const char* symbol, const host::Gpu&) override {
    void* function = nullptr;
    CK_CHECKED(hipModuleGetFunction, &function, module, symbol);
    return function;
  }

  void encode_tensor_map(const host::TensorMapRequest&, void*) override {
    fail(CK_INTERNAL_ERROR, "HIP has no tensor maps");
  }

  void launch(void* function, const Launch& launch, void* stream) override {
    if (std::uint64_t{launch.blocks} * launch.threads >> 32) {
      fail(CK_UNSUPPORTED, "%u workgroups of %u threads pass HIP's limit of 2^32; split the call",
           launch.blocks, launch.threads);
    }
    std::size_t bytes = launch.argument_bytes;
    void* extra[] = {reinterpret_cast<void*>(hip::launch_buffer_pointer),
                     const_cast<void*>(launch.arguments),
                     reinterpret_cast<void*>(hip::launch_buffer_size), &bytes,
                     reinterpret_cast<void*>(hip::launch_end)};
    CK_CHECKED(hipModuleLaunchKernel, function, launch.blocks, 1, 1, launch.threads, 1, 1,
               launch.shared_bytes, stream, nullptr, extra);
  }

 private:
  void require_usable() {
    Opening<HipDriver>::require_own_process();
    library_.require_same_copy();
  }

  RelaxedCapture relax() const {
    return {hipThreadExchangeStreamCaptureMode, hip::capture_mode_relaxed};
  }

  const char* error_name(int code) const {
    const char* text = hipGetErrorName(code);
    return text ? text : "an unknown error";
  }

  void check(int code, const char* function) const {
    if (code == hip::success) return;
    // HIP keeps the error, and PyTorch would report it as that of its own next launch.
    hipGetLastError();
    fail(code == hip::out_of_memory ? CK_OUT_OF_MEMORY : CK_DRIVER_ERROR, "%s failed with %s (%d)",
         function, error_name(code), code);
  }

  DriverLibrary library_;
  CK_HIP_FUNCTIONS(CK_DRIVER_MEMBER)
  CK_HIP_OPTIONAL_FUNCTIONS(CK_DRIVER_MEMBER)
  int count_ = 0;
  KeptBlocks kept_;
};

[[maybe_unused]] const int hip_at_fork = Opening<HipDriver>::watch_forks();

}  // namespace

Driver& hip_driver() { return Opening<HipDriver>::driver(); }

}  // namespace ck::runtime
