// The forward convolution.
#pragma once

#include "kinds/conv/convolution.hpp"
#include "kinds/conv/small_groups.hpp"

namespace ck::ops {

template <class P>
using conv_fwd = conditional_t<HasSmallGroups<P>, SmallGroups<P, true>, Convolution<P, true>>;

}  // namespace ck::ops
