// The largest value of each window.
#pragma once

#include "gpu_windows.hpp"
#include "largest.hpp"

namespace ck::ops {

template <class P>
using max_pool = tile::Pooling<P, Largest<P, accumulator_t<typename P::input0>>>;

}  // namespace ck::ops
