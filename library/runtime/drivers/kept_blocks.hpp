// Device memory that is kept for the stream that first used it. A stream runs its work in order, so
// a block may be lent again as soon as its last use is queued, and nothing ever waits.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "lock.hpp"

namespace ck::runtime {

class KeptBlocks {
 public:
  // Calls allocate(size) if the stream has no idle block that is large enough. None is ever freed,
  // as that would wait for the device; sizes double, so the outgrown ones add up to less than one.
  template <class Allocate>
  void* lend(int ordinal, void* handle, std::size_t bytes, Allocate allocate) {
    auto stream = reinterpret_cast<std::uintptr_t>(handle);
    if (stream == stream_per_thread) stream = std::uintptr_t(pthread_self());
    const Lock lock(mutex_);
    Block* best = nullptr;
    for (Block* block = newest_; block; block = block->older) {
      const bool own = block->ordinal == ordinal && block->stream == stream;
      if (own && !block->lent && block->bytes >= bytes && (!best || block->bytes < best->bytes)) {
        best = block;
      }
    }
    if (!best) {
      const std::size_t size = bytes < smallest ? smallest : std::bit_ceil(bytes);
      void* memory = allocate(size);
      best = newest_ = new Block{newest_, memory, size, stream, ordinal, false};
    }
    best->lent = true;
    return best->memory;
  }

  // Memory that take_back knows, and that is never lent: a graph may be replayed on any stream.
  void* leave_to_graph(void* memory) {
    const Lock lock(mutex_);
    newest_ = new Block{newest_, memory, 0, 0, -1, true};
    return memory;
  }

  // False if the memory is not from here.
  bool take_back(void* memory) {
    const Lock lock(mutex_);
    Block* block = newest_;
    while (block && block->memory != memory) block = block->older;
    if (block) block->lent = false;
    return block != nullptr;
  }

 private:
  static constexpr std::size_t smallest = 1 << 20;
  // Under both vendors, this handle means another stream in each thread.
  static constexpr std::uintptr_t stream_per_thread = 2;

  struct Block {
    Block* older;
    void* memory;
    std::size_t bytes;
    std::uintptr_t stream;
    int ordinal;
    bool lent;
  };

  Mutex mutex_;
  Block* newest_ = nullptr;
};

}  // namespace ck::runtime
