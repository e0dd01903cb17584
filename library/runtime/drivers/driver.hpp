// What the runtime needs from a GPU driver. Every failure is thrown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ck/host/kind.hpp"

namespace ck::runtime {

struct DeviceFacts {
  std::string name, architecture;
  std::string generic_obstacle;  // why generic targets cannot run; empty if they can
  int cuda_version = 0;          // the newest that the driver supports: 12040 is 12.4
  std::uint64_t memory_bytes = 0;
  host::Gpu shape{};
};

struct Launch {
  std::uint32_t blocks, threads, shared_bytes, cluster;
  const void* arguments;
  std::size_t argument_bytes;
};

class Driver {
 public:
  virtual int device_count() = 0;
  virtual DeviceFacts describe(int ordinal) = 0;
  virtual int owner_of(const void* pointer) = 0;  // -1 for memory that is on no device

  // Makes a device the calling thread's. If that changed anything, `leave` must follow with the
  // value that was returned; otherwise it is `unchanged`.
  static constexpr int unchanged = -1;
  virtual int enter(int ordinal) = 0;
  virtual void leave(int previous) = 0;

  // These act on the device that was entered.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* pointer) = 0;
  virtual void* allocate_in_order(int ordinal, std::size_t bytes, void* stream) = 0;
  virtual void free_in_order(void* pointer, void* stream) = 0;
  virtual void copy_in_order(void* to, const void* from, std::size_t bytes, void* stream) = 0;
  virtual void* create_stream() = 0;
  virtual void destroy_stream(void* stream) = 0;
  virtual void synchronize(void* stream) = 0;
  virtual void wait(void* stream, void* other) = 0;

  // `image` must outlive the module.
  virtual void* load_module(const void* image) = 0;
  // The function may then be launched with as much shared memory as `gpu` allows.
  virtual void* find_function(void* module, const char* symbol, const host::Gpu& gpu) = 0;
  virtual void encode_tensor_map(const host::TensorMapRequest& request, void* map) = 0;
  virtual void launch(void* function, const Launch& launch, void* stream) = 0;

 protected:
  ~Driver() = default;
};

// Opened at the first use that succeeds, and never closed. CK_NO_DEVICE says why there is none.
// In a child that was forked after that, whatever would reach the driver fails.
Driver& hip_driver();
Driver& cuda_driver();

// Ends a message about cubins that are newer than the driver.
inline constexpr char older_cubins_advice[] =
    "update the driver, or build again with CK_PTXAS set to the ptxas of the driver's CUDA (for "
    "CUDA 12, of a toolkit from 12.4 on, or of the package nvidia-cuda-nvcc-cu12)";

}  // namespace ck::runtime
