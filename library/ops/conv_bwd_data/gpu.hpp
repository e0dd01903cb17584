// The input gradient of a convolution.
#pragma once

#include "kinds/conv/convolution.hpp"

namespace ck::ops {

template <class P>
using conv_bwd_data = Convolution<P, false>;

}  // namespace ck::ops
