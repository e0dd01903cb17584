// A place in a ring of stages that the tensor copy engine fills, and waves empty.
#pragma once

#include "ck/arch/nvidia/tensor_copy.hpp"

namespace ck::tile {

// Each stage has one barrier that says it is full, and one that it is free.
template <int Stages, int StageBytes>
struct StageRing {
  static constexpr int bytes = Stages * StageBytes;
  static constexpr int barrier_bytes = 2 * Stages * arch::PhaseBarrier::bytes;
  arch::Shared tiles, barriers;
  int stage = 0, parity = 0;

  CK_INLINE arch::Shared tile() const { return tiles + stage * StageBytes; }
  CK_INLINE arch::PhaseBarrier full() const { return barrier(stage); }
  CK_INLINE arch::PhaseBarrier free() const { return barrier(Stages + stage); }
  CK_INLINE void advance(int steps = 1) {
    if ((stage += steps) >= Stages) stage -= Stages, parity ^= 1;
  }

  CK_INLINE StageRing next() const {
    StageRing ring = *this;
    ring.advance();
    return ring;
  }

  // By one thread.
  CK_INLINE void initialize(int reading_waves) const {
    CK_UNROLL
    for (int i = 0; i < 2 * Stages; ++i) barrier(i).initialize(i < Stages ? 1 : reading_waves);
  }

  // Waits until the stage may be filled, and gives the barrier for its copies.
  CK_INLINE arch::PhaseBarrier claim(int copy_bytes = StageBytes) const {
    wait_free();
    full().arrive_expecting(copy_bytes);
    return full();
  }

  CK_INLINE void wait_free() const { free().wait(parity ^ 1); }
  CK_INLINE void wait_full() const { full().wait(parity); }

  // A whole wave is done with the stage, and moves on.
  CK_INLINE void release() {
    if (arch::lane_index() == 0) free().arrive();
    advance();
  }

 private:
  CK_INLINE arch::PhaseBarrier barrier(int index) const {
    return {barriers + index * arch::PhaseBarrier::bytes};
  }
};

}  // namespace ck::tile
