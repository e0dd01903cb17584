// What kernels need of a GPU, under the same names for every vendor:
//
//   wave_size, thread_index(), block_index(), barrier(), wave_barrier()
//   shuffle(word, lane), shuffle_xor(word, mask), reread(launch), keep_order(), unhoisted_lane()
//   end_block(sums)
//   load_global_ahead<V>(address, valid), which gives zero if not valid, and waits for nothing
//   store_global_if(address, value, valid)
//   approximate_exp2(x), which flushes subnormals to zero
//   has_async_copy, and with it copy_async(), commit_copies(), wait_copies<Pending>()
//   CK_KERNEL(symbol, Op), which makes an entry point of a struct with Launch, family, threads,
//     resident_blocks, shared_bytes and run(launch, shared)
#pragma once

#include "ck/arch/memory.hpp"

#if defined(CK_PLATFORM_AMD)
#include "ck/arch/amd/device.hpp"
#elif defined(CK_PLATFORM_NVIDIA)
#include "ck/arch/nvidia/device.hpp"
#else
#error "this header is for GPU units; CPU kernels are in ck/cpu"
#endif

namespace ck::arch {

// Telling the compiler the range lets it turn index arithmetic into shifts and masks.
template <int Threads>
CK_INLINE int thread_of() {
  const unsigned thread = thread_index();
  if (thread >= Threads) __builtin_unreachable();
  return thread;
}

CK_INLINE int lane_index() { return thread_index() % wave_size; }

// The value of the lane whose index differs from this one's in the bits of `mask`.
template <class T>
CK_INLINE T exchange(T value, int mask) {
  return bit_cast<T>(map([=](unsigned word) CK_ALWAYS_INLINE { return shuffle_xor(word, mask); },
                         bit_cast<Vector<unsigned, sizeof(T) / 4>>(value)));
}

}  // namespace ck::arch
