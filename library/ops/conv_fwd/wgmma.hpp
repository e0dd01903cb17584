// The forward convolution on sm_90a.
#pragma once

#include "ck/tile/warpgroup_product.hpp"
#include "kinds/conv/convolution.hpp"

namespace ck::ops {

template <class P>
using conv_fwd_wgmma = Convolution<P, true, tile::WarpgroupProduct>;

}  // namespace ck::ops
