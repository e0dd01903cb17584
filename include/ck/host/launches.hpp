// What every kind needs to launch on a GPU.
#pragma once

#include "ck/core/launch.hpp"
#include "ck/host/kind.hpp"

namespace ck::host {

inline bool chunk_aligned(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % chunk_bytes == 0;
}

// How many elements one chunk holds.
constexpr int chunk_elements(int bits) { return 8 * chunk_bytes / bits; }

// HIP counts a grid's threads in 32 bits.
constexpr bool launchable(double blocks, int threads) { return blocks * threads < 0x1p32; }
inline constexpr Fit too_many_blocks = rejected("the problem needs 2^32 threads or more");

// Launches a kernel that leaves up to `parts` partial sums for each of `results`, and then again to
// finish them. `partials` is a member of `arguments`.
template <class Arguments>
void launch_in_parts(Launcher& launcher, const Grid& grid, const Arguments& arguments,
                     Partials& partials, index_t results, index_t parts, size_t sum_bytes) {
  // Lanes share a result's parts while each gets two and there are threads to spare. They are of
  // one wave, and no wave has fewer than 32.
  const int useful = min(ceil_log2(ceil_div(parts, 2)), 16 - ceil_log2(results));
  partials = {launcher.workspace(sum_bytes * results * parts), results, max(min(useful, 5), 0), 0};
  launcher.launch(grid, arguments);
  partials.finishing = 1;
  launcher.launch({ceil_div(results, grid.threads >> partials.lanes_log2), grid.threads},
                  arguments);
}

}  // namespace ck::host
