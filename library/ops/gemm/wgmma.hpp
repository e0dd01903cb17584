// Matrix products on sm_90a.
#pragma once

#include "ck/tile/resident.hpp"
#include "gpu.hpp"

namespace ck::ops {

template <class P>
struct ResidentGemm {
  using Launch = TensorMapGemmLaunch;
  using Product = tile::ResidentProduct<P, P::layout::a_along_k, P::layout::b_along_k>;
  using Tasks = GemmTasks<P, Product>;
  using EdgeA = tile::Edge<typename Product::A::Tile>;
  using EdgeB = tile::Edge<typename Product::B::Tile>;

  static CK_INLINE int stage_bytes(const Launch& launch, const tile::Task& task) {
    const GemmArguments& gemm = launch.product.gemm;
    return EdgeA{gemm.m - task.corner.row}.bytes() + EdgeB{gemm.n - task.corner.column}.bytes();
  }

  static CK_INLINE void prefetch_maps(const Launch& maps) {
    tile::prefetch_map(maps.a), tile::prefetch_map(maps.b);
  }

  static CK_INLINE void feed_a(const Launch& launch, const Launch& maps, const tile::Task& task,
                               index_t k, arch::Shared to, arch::Landing landed) {
    const GemmArguments& gemm = launch.product.gemm;
    copy(EdgeA{gemm.m - task.corner.row}, to, maps.a, gemm.a, landed, task.corner.row, k,
         launch.product.batch_inner.divide(task.matrix));
  }

  static CK_INLINE void feed_b(const Launch& launch, const Launch& maps, const tile::Task& task,
                               index_t k, arch::Shared to, arch::Landing landed) {
    const GemmArguments& gemm = launch.product.gemm;
    copy(EdgeB{gemm.n - task.corner.column}, to, maps.b, gemm.b, landed, task.corner.column, k,
         launch.product.batch_inner.divide(task.matrix));
  }

  static CK_INLINE void expect(const GemmLaunch& launch, const tile::Task& task, Product& product) {
    tile::expect_store(product, task.corner, Tasks::destination(launch, task.matrix));
    if (P::epilogue::operands > 0) prefetch(launch, launch.gemm.d0, task);
    if (P::epilogue::operands > 1) prefetch(launch, launch.gemm.d1, task);
  }

 private:
  // A map leaves out the batch axes that its operand is broadcast along.
  template <class Tile>
  static CK_INLINE void copy(tile::Edge<Tile> edge, arch::Shared to, const EdgedMap& map,
                             const MatrixOperand& operand, arch::Landing landed, index_t row,
                             index_t k, Quotient batch) {
    const index_t inner = operand.inner_stride ? batch.remainder : 0;
    const index_t outer = operand.outer_stride ? batch.quotient : 0;
    CK_UNROLL
    for (int panel = 0; panel < edge.panels; ++panel) {
      if (!edge.has(panel)) break;
      const index_t first = row + panel * Product::tile_k;
      arch::copy_box(to + panel * Tile::panel_bytes, edge.of(map), landed,
                     Tile::along_k ? k : first, Tile::along_k ? first : k, inner, outer);
    }
  }

  // Workgroups reach their epilogues together. Fetched ahead, D does not make them wait for memory.
  static CK_INLINE void prefetch(const GemmLaunch& launch, const MatrixOperand& d,
                                 const tile::Task& task) {
    constexpr int line = 128 / sizeof(typename P::output), lines = ceil_div(P::tile_n, line);
    if (!d.data || d.row_stride == 0 || launch.output_runs != Runs::whole) return;
    const auto [outer, inner] = launch.batch_inner.divide(task.matrix);
    const auto view = d.template matrix<const typename P::output>(outer, inner);
    for (int i = arch::thread_index(); i < P::tile_m * lines;
         i += multiplying_threads(P::threads)) {
      const index_t row = task.corner.row + i / lines,
                    column = task.corner.column + i % lines * line;
      if (row < launch.gemm.m && column < launch.gemm.n) arch::prefetch(view.at(row, column));
    }
  }
};

template <class P>
using gemm_wgmma = conditional_t<tile::GathersItself<P>, TiledGemm<P, tile::GatheredProduct>,
                                 tile::ResidentKernel<P, ResidentGemm<P>>>;

}  // namespace ck::ops
