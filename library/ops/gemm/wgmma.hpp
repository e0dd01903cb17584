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

  static CK_INLINE bool is_side_job(const Launch& launch) {
    return Tasks::is_side_job(launch.product);
  }
  static CK_INLINE void run_side_job(const Launch& launch) { Tasks::run_side_job(launch.product); }
  static CK_INLINE index_t task_count(const Launch& launch) { return launch.product.tasks; }
  static CK_INLINE int stage_bytes(const Launch& launch) { return launch.product.stage_bytes; }
  static CK_INLINE tile::Task task(const Launch& launch, index_t index) {
    return Tasks::task(launch.product, index);
  }

  static CK_INLINE void prefetch_maps(const Launch& maps) {
    arch::prefetch_map(&maps.a), arch::prefetch_map(&maps.b);
  }

  static CK_INLINE void feed(const Launch& launch, const Launch& maps, const tile::Task& task,
                             index_t k, arch::Shared a, arch::Shared b, arch::PhaseBarrier landed) {
    const GemmArguments& gemm = launch.product.gemm;
    const Quotient batch = launch.product.batch_inner.divide(task.matrix);
    copy<typename Product::A::Tile>(a, maps.a, gemm.a, landed, task.corner.row, k, batch);
    copy<typename Product::B::Tile>(b, maps.b, gemm.b, landed, task.corner.column, k, batch);
  }

  static CK_INLINE void expect(const Launch& launch, const tile::Task& task) {
    if (P::epilogue::operands > 0) prefetch(launch.product, launch.product.gemm.d0, task);
    if (P::epilogue::operands > 1) prefetch(launch.product, launch.product.gemm.d1, task);
  }

  static CK_INLINE void store(const Launch& launch, const tile::Task& task, const Product& product,
                              arch::Shared slabs) {
    constexpr tile::StoreStyle style{tile::resident_store_depth};
    Tasks::template store<style>(launch.product, task, product, slabs);
  }

 private:
  // A map leaves out the batch axes that its operand is broadcast along.
  template <class Tile>
  static CK_INLINE void copy(arch::Shared to, const TensorMap& map, const MatrixOperand& operand,
                             arch::PhaseBarrier landed, index_t row, index_t k, Quotient batch) {
    const index_t inner = operand.inner_stride ? batch.remainder : 0;
    const index_t outer = operand.outer_stride ? batch.quotient : 0;
    CK_UNROLL
    for (int panel = 0; panel < Tile::bytes / Tile::panel_bytes; ++panel) {
      const index_t first = row + panel * Product::tile_k;
      arch::copy_box(to + panel * Tile::panel_bytes, &map, landed, Tile::along_k ? k : first,
                     Tile::along_k ? first : k, inner, outer);
    }
  }

  // Workgroups reach their epilogues together. Fetched ahead, D does not make them wait for memory.
  static CK_INLINE void prefetch(const GemmLaunch& launch, const MatrixOperand& d,
                                 const tile::Task& task) {
    constexpr int line = 128 / sizeof(typename P::output), lines = ceil_div(P::tile_n, line);
    if (!d.data || d.row_stride == 0 || !launch.wide_output) return;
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
using gemm_wgmma = tile::ResidentKernel<P, ResidentGemm<P>>;

}  // namespace ck::ops
