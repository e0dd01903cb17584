// The kernel for AMD and NVIDIA GPUs: a thread for each element.
#pragma once

#include "arguments.hpp"
#include "ck/arch/device.hpp"
#include "ck/core/tags.hpp"

namespace ck::ops {

// P describes one instance: its data types, its tile, and the names of op.toml.
template <class P>
struct my_op_kernel {
  using Launch = my_op_arguments;
  using family = typename P::family;
  static constexpr int threads = P::threads, resident_blocks = 1, shared_bytes = 0;

  static CK_INLINE void run(const Launch& launch, arch::Shared) {
    const index_t index = arch::block_index() * threads + arch::thread_index();
    if (index < launch.elements) launch.move<typename P::input0>(index);
  }
};

}  // namespace ck::ops
