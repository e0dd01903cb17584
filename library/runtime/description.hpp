// How traces, tuning files and errors write a call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "dispatch.hpp"

namespace ck::runtime {

std::uint64_t sizes_key(const host::Sizes& sizes);

// The key of the sizes that gave a text such as "batch:1,m:64,n:64,k:64"; zero for any other text.
std::uint64_t sizes_key(std::string_view text);

// The op as selections name it: "conv2d_fwd".
std::string form_of(const Call& call);

// The axes that it selects, but for one that is in that name: " epilogue=bias".
std::string axes_text(const Call& call);
std::string axes_text(const Instance& instance);

std::string describe_step(const Dispatched& dispatched, const Step& step);

}  // namespace ck::runtime
