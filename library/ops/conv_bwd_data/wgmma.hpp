// The input gradient of a convolution on sm_90a.
#pragma once

#include "kinds/conv/resident.hpp"

namespace ck::ops {

template <class P>
using conv_bwd_data_wgmma = WarpgroupConvolution<P, false>;

}  // namespace ck::ops
