// The tile loop of every matrix product and convolution.
#pragma once

#include "ck/core/launch.hpp"
#include "ck/tile/stager.hpp"

namespace ck::tile {

// Such a tile is for short sums, beside which its store and its last step's loads count.
template <class P>
concept IsSpecial = P::special != 0;

// What an entry point needs to know of an op that runs the tile loop.
template <class P>
struct TiledKernel {
  using family = typename P::family;
  static constexpr int threads = P::threads;
  static constexpr int shared_bytes =
      product_shared_bytes(P::threads, P::tile_m, P::tile_n, P::k_bytes, P::stages,
                           sizeof(accumulator_t<typename P::input0>));
  static constexpr bool wide = P::vector_bytes != 0;
  static constexpr int resident_blocks = [] {
    if constexpr (IsSpecial<P>) return P::resident;
    return wide ? 2 : 1;
  }();
};

struct Corner {
  index_t row, column;
};

template <class P>
CK_INLINE Corner corner_of(TileIndex tile) {
  return {tile.row * P::tile_m, tile.column * P::tile_n};
}

template <class P>
concept Splits = P::splits != 0;

template <class P>
concept Repacks = P::repacks != 0 && sizeof(typename P::input0) == sizeof(typename P::input1);

template <class P>
concept HasPrologue = P::prologue != 0;

// Its copies pass through the L1 cache, where overlapping windows find each other's pixels.
template <class P>
concept Caches = P::caches != 0;

// Loads into registers are stored one step after their own, so two steps' are under way.
template <class P>
concept LoadsTwoAhead = P::ahead == 2;

// Adds the terms [k_begin, k_end) to the tile at `corner`, and leaves shared memory free.
//
// The stages form a ring: while one is multiplied, the one before it is filled, so a step needs one
// barrier. The first steps only fill, and the last fill with zeros; one loop body then serves all
// three parts, and is compiled once. A tile with a `prologue` pays for a second copy, which leaves
// its main loop without a branch, so that the assembler can slip the copies in between the
// products.
template <class P, int BytesB = P::vector_bytes, class Product, class SourceA, class SourceB>
CK_INLINE void accumulate(Product& product, arch::Shared shared, const SourceA& a, const SourceB& b,
                          Corner corner, index_t k_begin, index_t k_end) {
  using TileA = typename Product::A::Tile;
  using TileB = typename Product::B::Tile;
  constexpr int stage_bytes = TileA::bytes + TileB::bytes;
  constexpr int sets = LoadsTwoAhead<P> ? 2 : 1, lead = (P::stages - 2 + sets) * Product::tile_k;
  Stager<SourceA, TileA, P::threads, P::vector_bytes, sets, Caches<P>> stager_a(a, corner.row);
  Stager<SourceB, TileB, P::threads, BytesB, sets, Caches<P>> stager_b(b, corner.column);

  int filling = 0;
  const auto step = [&](index_t k, bool multiplying, int set = 0) CK_ALWAYS_INLINE {
    const int ready = filling == (P::stages - 1) * stage_bytes ? 0 : filling + stage_bytes;
    if (multiplying) {
      arch::wait_copies<P::stages - 2>();
      Product::publish();
      arch::barrier();
      product.start(shared + ready, shared + ready + TileA::bytes);
    }
    const bool loading = !IsSpecial<P> || k + lead < k_end;
    if (loading) {
      stager_a.start(shared + filling, k + lead, k_end, set);
      stager_b.start(shared + filling + TileA::bytes, k + lead, k_end, set);
    }
    arch::commit_copies();
    if (multiplying || Product::asynchronous) {
      product.finish(shared + ready, shared + ready + TileA::bytes);
    }
    if (loading) {
      stager_a.finish(shared + filling, sets - 1 - set);
      stager_b.finish(shared + filling + TileA::bytes, sets - 1 - set);
    }
    filling = ready;
  };

  index_t k = k_begin - lead;
  if constexpr (sets == 2) {
    // An odd count of steps ends with one of zeros.
    step(k, false, 0), step(k + Product::tile_k, false, 1);
    CK_NO_UNROLL
    for (k = k_begin; k < k_end; k += 2 * Product::tile_k)
      step(k, true, 0), step(k + Product::tile_k, true, 1);
  } else {
    constexpr bool fill_first = HasPrologue<P>;
    CK_NO_UNROLL
    for (; fill_first && k < k_begin; k += Product::tile_k) step(k, false);
    CK_NO_UNROLL
    for (; k < k_end; k += Product::tile_k) step(k, fill_first || k >= k_begin);
  }
  arch::wait_copies<0>();
  arch::barrier();
}

}  // namespace ck::tile
