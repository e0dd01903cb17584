// The forward convolution.
#pragma once

#include "kinds/conv/convolution.hpp"

namespace ck::ops {

template <class P>
using conv_fwd = Convolution<P, true>;

}  // namespace ck::ops
