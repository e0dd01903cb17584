// The mean of each window.
#pragma once

#include "average.hpp"
#include "ops/max_pool/cpu_windows.hpp"

namespace ck::cpu {

template <class P>
using avg_pool = Pooling<P, Average<P, accumulator_t<typename P::input0>>>;

}  // namespace ck::cpu
