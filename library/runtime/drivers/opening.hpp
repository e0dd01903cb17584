// Opens a driver once, and knows when a fork has made it useless.
#pragma once

#include <atomic>

#include "error.hpp"
#include "lock.hpp"

namespace ck::runtime {

// A child inherits a driver's memory, but neither its threads nor its right to the device.
[[noreturn]] inline void refuse_forked_child(ck_status status, const char* driver) {
  fail(status,
       "%s cannot be used in a process that was forked after its parent had started it. Spawn the "
       "process instead (in Python, with the start method \"spawn\"), or fork before anything uses "
       "the GPU",
       driver);
}

template <class Vendor>
class Opening {
 public:
  static Vendor& driver() {
    if (Vendor* known = driver_.load(std::memory_order_acquire)) return *known;
    if (inherited_) refuse_forked_child(CK_NO_DEVICE, Vendor::name);
    const Lock lock(mutex_);
    if (!driver_.load()) {
      started_ = true;
      then_always([] { driver_.store(new Vendor); }, [] { started_ = driver_.load() != nullptr; });
    }
    return *driver_.load();
  }

  static void require_own_process() {
    if (inherited_) refuse_forked_child(CK_DRIVER_ERROR, Vendor::name);
  }

  // Call it once, as the library loads.
  static int watch_forks() {
    return pthread_atfork(nullptr, nullptr, [] {
      inherited_ = started_;
      mutex_ = Mutex{};
    });
  }

 private:
  static inline std::atomic<Vendor*> driver_;
  static inline std::atomic<bool> started_;  // it is open, or a thread is opening it
  static inline bool inherited_;
  static inline Mutex mutex_;
};

}  // namespace ck::runtime
