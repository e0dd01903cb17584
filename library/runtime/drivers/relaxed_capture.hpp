// While any thread captures a graph in the default mode, a call that allocates, frees, loads or
// waits fails in every other thread and destroys that capture, unless the calling thread's mode is
// relaxed.
#pragma once

namespace ck::runtime {

// Relaxes the thread's mode for its lifetime. The exchange fails only for an unknown mode.
class RelaxedCapture {
 public:
  RelaxedCapture(int (*exchange)(int*), int relaxed) : exchange_(exchange), mode_(relaxed) {
    if (exchange_) exchange_(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() {
    if (exchange_) exchange_(&mode_);
  }

 private:
  int (*exchange_)(int*);
  int mode_;
};

}  // namespace ck::runtime
