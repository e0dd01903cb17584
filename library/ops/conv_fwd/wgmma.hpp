// The forward convolution on sm_90a.
#pragma once

#include "kinds/conv/resident.hpp"

namespace ck::ops {

template <class P>
using conv_fwd_wgmma = WarpgroupConvolution<P, true>;

}  // namespace ck::ops
