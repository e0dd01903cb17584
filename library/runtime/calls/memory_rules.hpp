// The rules about where the elements of operands lie.
#pragma once

#include "calls/call.hpp"

namespace ck::runtime {

// Each stride of a result must clear the axes with smaller strides.
void check_minimum_strides(const Call& call, int slot);

// No result may share a byte with another operand, unless it is the very same view as one that it
// may alias.
void check_overlap(const Call& call);

}  // namespace ck::runtime
