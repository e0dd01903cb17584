// Hands the indices of a loop to threads. Each starts on a run of its own, and then helps with the
// others'. So it reads memory in order, and finds in its cache what it had in the call before.
#pragma once

#include <atomic>

#include "ck/core/number.hpp"
#include "thread_pool.hpp"

namespace ck::cpu {

class Shares {
 public:
  Shares(offset_t count, int threads, LoopBody body, const void* closure)
      : body_(body), closure_(closure), count_(count), shares_(min(threads, most)) {}

  bool has_work() const { return !all_taken_; }

  void drain(int seat) {
    for (int turn = 0; turn < shares_ && !all_taken_; ++turn) {
      const int share = (seat + turn) % shares_;
      const offset_t first = count_ * share / shares_,
                     size = count_ * (share + 1) / shares_ - first;
      for (offset_t nth; (nth = taken_[share].count++) < size;) body_(closure_, first + nth);
    }
    all_taken_ = true;
  }

 private:
  static constexpr int most = 32;
  struct alignas(64) Taken {
    std::atomic<offset_t> count = 0;
  };

  const LoopBody body_;
  const void* const closure_;
  const offset_t count_;
  const int shares_;
  std::atomic<bool> all_taken_ = false;
  Taken taken_[most];
};

}  // namespace ck::cpu
