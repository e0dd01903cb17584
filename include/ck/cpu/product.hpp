// Hands a matrix product to the runtime's blocked loop.
#pragma once

#include "ck/cpu/kernel.hpp"

namespace ck::cpu {

// Runs `entries` products of m x k by k x n. The kernel has the members pack_a, pack_b and finish,
// and may have b_of and place, which Product describes. The first two are templates over the type
// that they fill in.
template <class A, class B = A, class Kernel>
void multiply(Context& context, const Kernel& kernel, Tile tile, index_t entries, offset_t m,
              offset_t n, offset_t k, const Block<const void>& a, const Block<const void>& b) {
  using Real = real_t<A>;
  using Sum = accumulator_t<A>;
  const auto pack_a = []<class To>(const void* self, index_t entry, Range rows, Range depth,
                                   const Block<To>& to) {
    using Element = conditional_t<is_same<To, void>, A, To>;
    static_cast<const Kernel*>(self)->pack_a(entry, rows, depth, block_cast<Element>(to));
  };
  const auto pack_b = []<class To>(const void* self, index_t entry, Range columns, Range depth,
                                   const Block<To>& to) {
    using Element = conditional_t<is_same<To, void>, B, To>;
    static_cast<const Kernel*>(self)->pack_b(entry, columns, depth, block_cast<Element>(to));
  };
  const auto finish = [](const void* self, index_t entry, Range rows, Range columns,
                         const Block<const Sum>& sums) {
    static_cast<const Kernel*>(self)->finish(entry, rows, columns, sums);
  };
  Product<Real, Sum> product{&kernel,
                             pack_a,
                             pack_b,
                             finish,
                             m,
                             n,
                             k,
                             entries,
                             tile,
                             {a, storage_of<A>()},
                             {b, storage_of<B>()}};
  if constexpr (is_same<A, B> && (is_same<A, dtype::bf16> || is_same<A, dtype::int8>)) {
    product.a.pack = pack_a, product.b.pack = pack_b;
  }
  if constexpr (requires { kernel.b_of(0); }) {
    product.b_of = [](const void* self, index_t entry) {
      return static_cast<const Kernel*>(self)->b_of(entry);
    };
  }
  if constexpr (requires {
                  requires is_same<A, typename Kernel::Result>;
                  kernel.place(0, {}, {});
                }) {
    product.place = [](const void* self, index_t entry, Range rows, Range columns) {
      return static_cast<const Kernel*>(self)->place(entry, rows, columns);
    };
  }
  context.multiply(product);
}

// For an operand that is no matrix in memory: whether neighbours along k are close, or else rows.
CK_INLINE Block<const void> lying(bool along_k) { return {nullptr, !along_k, along_k}; }

}  // namespace ck::cpu
