// A norm over groups of channels, whose statistics are found or given.
#pragma once

#include "ck/core/tags.hpp"
#include "pixels.hpp"
#include "planes.hpp"

namespace ck::ops {

template <class P>
struct groupnorm {
  using Launch = ChannelNormLaunch;
  using family = typename P::family;
  static constexpr int width = max<int>(P::vector_bytes / sizeof(typename P::input0), 1);
  using Kernel =
      conditional_t<P::pixels != 0, tile::NormByPixels<P, width>, tile::NormByPlanes<P, width>>;
  static constexpr int threads = P::threads, shared_bytes = Kernel::shared_bytes;
  // fp64, or moments for each of eight channels, takes more registers.
  static constexpr int resident_blocks =
      sizeof(typename P::input0) == 8 || (P::pixels && width == 8 && !statistics_given<P>) ? 2 : 3;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    Kernel::run(launch, shared);
  }
};

}  // namespace ck::ops
