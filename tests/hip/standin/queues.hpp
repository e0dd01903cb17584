// The command processor: takes packets from the queues in order, and runs no kernel. Each dispatch
// becomes a line of JSON in the file that KFD_DISPATCHES names.
#pragma once

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

namespace standin {

inline constexpr std::chrono::microseconds poll_interval{500};

// Every kind has its header and its completion signal in the same place.
union Packet {
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;
};

struct Queue {
  unsigned gpu;
  Packet* ring;
  std::size_t length;
  std::uint64_t* read_index;
};

class Processor {
 public:
  Processor() { std::thread(&Processor::run, this).detach(); }

  unsigned add(const Queue& queue) {
    const std::lock_guard lock(mutex_);
    queues_[added_] = queue;
    return added_++;
  }

  void remove(unsigned id) {
    const std::lock_guard lock(mutex_);
    queues_.erase(id);
  }

 private:
  static amd_signal_t* behind(hsa_signal_t signal) {
    return reinterpret_cast<amd_signal_t*>(signal.handle);
  }
  static bool is_pending(hsa_signal_t signal) { return signal.handle && behind(signal)->value; }

  void run() {
    for (;; std::this_thread::sleep_for(poll_interval)) {
      const std::lock_guard lock(mutex_);
      for (const auto& [id, queue] : queues_) {
        while (retire_next(queue));
      }
    }
  }

  bool retire_next(const Queue& queue) {
    Packet& packet = queue.ring[*queue.read_index % queue.length];
    const std::atomic_ref header(packet.dispatch.header);
    const int type = header & 0xff;
    if (type == HSA_PACKET_TYPE_INVALID) return false;
    if (type == HSA_PACKET_TYPE_BARRIER_AND &&
        std::ranges::any_of(packet.barrier.dep_signal, is_pending))
      return false;
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH) record(queue.gpu, packet.dispatch);
    amd_signal_t* completion = behind(packet.dispatch.completion_signal);
    header = HSA_PACKET_TYPE_INVALID;
    ++std::atomic_ref(*queue.read_index);
    if (completion) {
      completion->start_ts = completion->end_ts = 1;
      __atomic_sub_fetch(&completion->value, 1, __ATOMIC_RELEASE);
    }
    return true;
  }

  void record(unsigned gpu, const hsa_kernel_dispatch_packet_t& packet) {
    std::fprintf(
        log_,
        R"({"gpu": %u, "threads": %u, "grid": %u, "shared_bytes": %u, "scratch_bytes": %u, "arguments": ")",
        gpu, packet.workgroup_size_x, packet.grid_size_x, packet.group_segment_size,
        packet.private_segment_size);
    // Their size is not in the packet; they lie in a pool that is far larger than any.
    const auto* arguments = static_cast<const unsigned char*>(packet.kernarg_address);
    for (int i = 0; i < 1024; ++i) std::fprintf(log_, "%02x", arguments[i]);
    std::fputs("\"}\n", log_);
    std::fflush(log_);
  }

  std::mutex mutex_;
  std::map<unsigned, Queue> queues_;
  unsigned added_ = 0;
  std::FILE* log_ = std::fopen(std::getenv("KFD_DISPATCHES"), "a");
};

// Never destroyed, as ROCm uses its queues until the process ends.
inline Processor& processor() {
  static Processor& only = *new Processor;
  return only;
}

}  // namespace standin
