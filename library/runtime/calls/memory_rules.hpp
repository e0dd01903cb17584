// The rules about where the elements of operands lie.
#pragma once

#include "calls/call.hpp"

namespace ck::runtime {

// Each stride of a result must clear the axes with smaller strides.
void check_minimum_strides(const Call& call, int slot);

// No output may share a byte with another operand, but slot 0 may be the very same view as one of
// the first `in_place_inputs` inputs.
void check_overlap(const Call& call, int in_place_inputs);

}  // namespace ck::runtime
