// What every kind needs to launch on a GPU.
#pragma once

#include "ck/core/launch.hpp"
#include "ck/host/kind.hpp"

namespace ck::host {

inline bool aligned_to(const void* pointer, int bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}
inline bool chunk_aligned(const void* pointer) { return aligned_to(pointer, chunk_bytes); }

// How many elements one chunk holds.
constexpr int chunk_elements(int bits) { return 8 * chunk_bytes / bits; }

// HIP counts a grid's threads in 32 bits.
constexpr bool launchable(double blocks, int threads) { return blocks * threads < 0x1p32; }
inline constexpr Fit too_many_blocks = rejected("the problem needs 2^32 threads or more");

// `request` has the box of a whole tile, and `axis` counts the `rows`. With none, no box is cut.
inline void encode_edged(Launcher& launcher, TensorMapRequest request, int axis, index_t rows,
                         EdgedMap& map) {
  const index_t rest = rows % request.box[axis];
  const bool single = rest != 0 && rest == rows;
  if (!single) launcher.encode_tensor_map(request, &map.whole);
  request.box[axis] = rest;
  if (rest != 0) launcher.encode_tensor_map(request, &map.last);
  if (single) map.whole = map.last;
  if (rest == 0) map.last = map.whole;
}

// The launch that adds up `parts` partial sums for each result. `partials` is in `arguments`.
template <class Arguments>
void launch_finish(Launcher& launcher, int threads, const Arguments& arguments, Partials& partials,
                   index_t parts) {
  // Lanes share a result's parts while each gets four and there are threads to spare. They are of
  // one wave, and no wave has fewer than 32.
  const int useful = min(ceil_log2(ceil_div(parts, 4)), 16 - ceil_log2(partials.results));
  partials.lanes_log2 = max(min(useful, 5), 0);
  partials.finishing = 1;
  launcher.launch({ceil_div(partials.results, threads >> partials.lanes_log2), threads}, arguments);
}

// Launches a kernel that leaves up to `parts` partial sums for each of `results`, and then again to
// finish them.
template <class Arguments>
void launch_in_parts(Launcher& launcher, const Grid& grid, const Arguments& arguments,
                     Partials& partials, index_t results, index_t parts, size_t sum_bytes) {
  partials = {launcher.workspace(sum_bytes * results * parts), results, 0, 0};
  launcher.launch(grid, arguments);
  launch_finish(launcher, grid.threads, arguments, partials, parts);
}

}  // namespace ck::host
