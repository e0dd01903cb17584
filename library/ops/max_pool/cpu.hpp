// The largest value of each window.
#pragma once

#include "cpu_windows.hpp"
#include "largest.hpp"

namespace ck::cpu {

template <class P>
using max_pool = Pooling<P, Largest<P, accumulator_t<typename P::input0>>>;

}  // namespace ck::cpu
