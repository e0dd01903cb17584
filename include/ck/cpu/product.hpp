// Hands a matrix product to the runtime's blocked loop.
#pragma once

#include "ck/cpu/kernel.hpp"

namespace ck::cpu {

// Runs `entries` products of m x k by k x n. The kernel has the members pack_a, pack_b and finish,
// which Product describes.
template <class Input, class Kernel>
void multiply(Context& context, const Kernel& kernel, Tile tile, index_t entries, offset_t m,
              offset_t n, offset_t k, const Stored& a = {}, const Stored& b = {}) {
  using Real = real_t<Input>;
  using Sum = accumulator_t<Input>;
  const auto pack_a = [](const void* self, index_t entry, Range rows, Range depth,
                         const Block<Real>& to) {
    static_cast<const Kernel*>(self)->pack_a(entry, rows, depth, to);
  };
  const auto pack_b = [](const void* self, index_t entry, Range columns, Range depth,
                         const Block<Real>& to) {
    static_cast<const Kernel*>(self)->pack_b(entry, columns, depth, to);
  };
  const auto finish = [](const void* self, index_t entry, Range rows, Range columns,
                         const Block<const Sum>& sums) {
    static_cast<const Kernel*>(self)->finish(entry, rows, columns, sums);
  };
  context.multiply(
      Product<Real, Sum>{&kernel, pack_a, pack_b, finish, m, n, k, entries, tile, a, b});
}

}  // namespace ck::cpu
