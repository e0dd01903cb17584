// The tensor copy engine of sm_90 (TMA), and the barriers in shared memory that it signals.
#pragma once

#include "ck/arch/device.hpp"

namespace ck::arch {

// A phase ends when `count` threads have arrived and every byte that they announced has landed.
struct PhaseBarrier {
  static constexpr int bytes = 8;
  Shared state;

  CK_INLINE void initialize(int count) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(state)), "r"(count)
                 : "memory");
  }

  CK_INLINE void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(state))
                 : "memory");
  }

  CK_INLINE void arrive_expecting(int copy_bytes) const {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(state)),
        "r"(copy_bytes)
        : "memory");
  }

  // Waits for the end of the phase of this parity. On a new barrier, parity 1 has ended.
  CK_INLINE void wait(int parity) const {
    asm volatile(
        "{ .reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again; }" ::"r"(shared_address(state)),
        "r"(parity)
        : "memory");
  }
};

// Copies the box of `map` whose corner is (x, y, z, w). What lies outside the tensor reads as zero.
CK_INLINE void copy_box(Shared to, const void* map, PhaseBarrier landed, int x, int y, int z,
                        int w) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(shared_address(to)),
      "l"(map), "r"(shared_address(landed.state)), "r"(x), "r"(y), "r"(z), "r"(w)
      : "memory");
}

// The same for a map of five axes.
CK_INLINE void copy_box(Shared to, const void* map, PhaseBarrier landed, const int (&at)[5]) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6, %7}], [%2];" ::"r"(shared_address(to)),
      "l"(map), "r"(shared_address(landed.state)), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]),
      "r"(at[4])
      : "memory");
}

// For a map of an image (c, w, h, n) as windows: copies channels of the pixels that follow `at`,
// each moved by (right, down).
CK_INLINE void copy_pixels(Shared to, const void* map, PhaseBarrier landed, const int (&at)[4],
                           unsigned short right, unsigned short down) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2], {%7, %8};" ::"r"(shared_address(to)),
      "l"(map), "r"(shared_address(landed.state)), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]),
      "h"(right), "h"(down)
      : "memory");
}

CK_INLINE void prefetch_map(const void* map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(map));
}

}  // namespace ck::arch
