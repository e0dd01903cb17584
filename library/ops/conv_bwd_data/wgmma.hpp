// The input gradient of a convolution on sm_90a.
#pragma once

#include "ck/tile/warpgroup_product.hpp"
#include "kinds/conv/convolution.hpp"

namespace ck::ops {

template <class P>
using conv_bwd_data_wgmma = Convolution<P, false, tile::WarpgroupProduct>;

}  // namespace ck::ops
