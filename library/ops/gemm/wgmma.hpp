// Matrix products on sm_90a. A workgroup stays for many tiles: its last warpgroup feeds a ring of
// stages with the tensor copy engine, and the others multiply and store. The ring refills while
// they store.
#pragma once

#include "ck/arch/nvidia/tensor_copy.hpp"
#include "ck/tile/warpgroup_product.hpp"
#include "gpu.hpp"

namespace ck::ops {

template <class P>
struct gemm_wgmma {
  using Launch = TensorMapGemmLaunch;
  using family = typename P::family;
  using Product = tile::WarpgroupProduct<P, P::layout::a_along_k, P::layout::b_along_k>;
  using TileA = typename Product::A::Tile;
  using TileB = typename Product::B::Tile;
  static constexpr int threads = P::threads, resident_blocks = 1;
  static constexpr int stage_bytes = TileA::bytes + TileB::bytes;
  static constexpr int slabs_offset = P::stages * stage_bytes;
  static constexpr int barriers_offset = slabs_offset + Product::waves * tile::Slab<Product>::bytes;
  static_assert(threads == 3 * arch::warpgroup_threads && P::tile_m == 2 * arch::warpgroup_rows);
  static_assert(barriers_offset + 2 * P::stages * arch::PhaseBarrier::bytes <=
                persistent_shared_bytes(P::tile_m, P::tile_n, P::k_bytes, P::stages));

  // A place in the ring. Each stage has one barrier that says it is full, and one that it is free.
  struct Ring {
    arch::Shared shared;
    int stage = 0, parity = 0;

    CK_INLINE arch::Shared a() const { return shared + stage * stage_bytes; }
    CK_INLINE arch::Shared b() const { return a() + TileA::bytes; }
    CK_INLINE arch::PhaseBarrier barrier(int index) const {
      return {shared + barriers_offset + index * arch::PhaseBarrier::bytes};
    }
    CK_INLINE arch::PhaseBarrier full() const { return barrier(stage); }
    CK_INLINE arch::PhaseBarrier free() const { return barrier(P::stages + stage); }
    CK_INLINE void advance() {
      if (++stage == P::stages) stage = 0, parity ^= 1;
    }
  };

  static CK_INLINE void run(const Launch& launch, arch::Shared shared, const void* parameters) {
    if (GemmOutput<P, Product>::finish_statistics(launch.product)) return;
    if (arch::thread_index() < P::stages) {
      const Ring ring{shared, int(arch::thread_index())};
      ring.full().initialize(1);
      ring.free().initialize(Product::waves);
      arch::publish_shared();
    }
    arch::barrier();
    // Each thread starts with 168 registers, which is too few for 128 sums and an epilogue.
    if (Product::wave() < Product::waves) {
      arch::grow_registers<232>();
      consume(launch.product, Ring{shared});
    } else {
      arch::shrink_registers<40>();
      if (arch::thread_index() % arch::warpgroup_threads != 0) return;
      produce(launch.product, *static_cast<const Launch*>(parameters), Ring{shared});
    }
  }

 private:
  // A map leaves out the batch axes that its operand is broadcast along.
  template <class Tile>
  static CK_INLINE void copy(arch::Shared to, const TensorMap& map, const MatrixOperand& operand,
                             arch::PhaseBarrier full, index_t row, index_t k, Quotient batch) {
    const index_t inner = operand.inner_stride ? batch.remainder : 0;
    const index_t outer = operand.outer_stride ? batch.quotient : 0;
    CK_UNROLL
    for (int panel = 0; panel < Tile::bytes / Tile::panel_bytes; ++panel) {
      const index_t first = row + panel * Product::tile_k;
      arch::copy_box(to + panel * Tile::panel_bytes, &map, full, Tile::along_k ? k : first,
                     Tile::along_k ? first : k, inner, outer);
    }
  }

  static CK_INLINE void produce(const GemmLaunch& launch, const Launch& maps, Ring ring) {
    for (index_t index = arch::block_index(); index < launch.tiles; index += arch::block_count()) {
      const TileIndex tile = launch.grid.locate(index);
      const tile::Corner corner = tile::corner_of<P>(tile);
      const Quotient batch = launch.batch_inner.divide(tile.matrix);
      CK_NO_UNROLL
      for (index_t k = 0; k < launch.gemm.k; k += Product::tile_k, ring.advance()) {
        ring.free().wait(ring.parity ^ 1);
        ring.full().arrive_expecting(stage_bytes);
        copy<TileA>(ring.a(), maps.a, launch.gemm.a, ring.full(), corner.row, k, batch);
        copy<TileB>(ring.b(), maps.b, launch.gemm.b, ring.full(), corner.column, k, batch);
      }
    }
  }

  // Workgroups reach their epilogues together. Fetched ahead, D does not make them wait for memory.
  static CK_INLINE void prefetch(const GemmLaunch& launch, const MatrixOperand& d, TileIndex tile) {
    constexpr int line = 128 / sizeof(typename P::output), lines = P::tile_n / line;
    if (!d.data || d.row_stride == 0 || !launch.wide_output) return;
    const auto [outer, inner] = launch.batch_inner.divide(tile.matrix);
    const auto view = d.template matrix<const typename P::output>(outer, inner);
    const tile::Corner corner = tile::corner_of<P>(tile);
    for (int i = arch::thread_index(); i < P::tile_m * lines; i += 2 * arch::warpgroup_threads) {
      const index_t row = corner.row + i / lines, column = corner.column + i % lines * line;
      if (row < launch.gemm.m && column < launch.gemm.n) arch::prefetch(view.at(row, column));
    }
  }

  // One step's products stay in flight while the next are issued, so a stage is freed a step late.
  static CK_INLINE void consume(const GemmLaunch& launch, Ring ring) {
    const bool leader = arch::lane_index() == 0;
    for (index_t index = arch::block_index(); index < launch.tiles; index += arch::block_count()) {
      const TileIndex tile = launch.grid.locate(index);
      if (P::epilogue::operands > 0) prefetch(launch, launch.gemm.d0, tile);
      if (P::epilogue::operands > 1) prefetch(launch, launch.gemm.d1, tile);
      Product product;
      product.pin_sums();
      arch::PhaseBarrier previous = ring.free();
      index_t k = 0;
      CK_NO_UNROLL
      do {
        ring.full().wait(ring.parity);
        product.start(ring.a(), ring.b());
        arch::wait_products<1>();
        if (leader && k > 0) previous.arrive();
        previous = ring.free();
        ring.advance();
      } while ((k += Product::tile_k) < launch.gemm.k);
      product.finish(ring.a(), ring.b());
      if (leader) previous.arrive();
      GemmOutput<P, Product>::store(product, ring.shared + slabs_offset, launch, tile);
    }
  }
};

}  // namespace ck::ops
