// What can be done with a call, whichever record it came in.
#pragma once

#include "known_calls.hpp"

namespace ck::runtime {

const ck_instance* choose(Call& call);
const char* describe(Call& call);

// Refuses a record of `given` bytes whose fields past the first `known` are not all zero.
void check_tail(const void* record, std::size_t given, std::size_t known);

}  // namespace ck::runtime
