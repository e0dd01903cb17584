// The input gradient of a convolution.
#pragma once

#include "kinds/conv/convolution.hpp"
#include "kinds/conv/small_groups.hpp"

namespace ck::ops {

template <class P>
using conv_bwd_data =
    conditional_t<HasSmallGroups<P>, SmallGroups<P, false>, Convolution<P, false>>;

}  // namespace ck::ops
