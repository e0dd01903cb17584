// The mean of each window.
#pragma once

#include "average.hpp"
#include "ops/max_pool/gpu_windows.hpp"

namespace ck::ops {

template <class P>
using avg_pool = tile::Pooling<P, Average<P, accumulator_t<typename P::input0>>>;

}  // namespace ck::ops
