// The tile loop of sm_90a. A workgroup stays for many tasks: one thread feeds a ring of stages with
// the tensor copy engine, and whole warpgroups multiply and store. The ring refills while they
// store.
//
// `Op` has the two types Launch and Product, and these, of which each takes the launch first:
//   is_side_job, run_side_job     the launches that repack, or finish partial sums
//   task_count, task(index)       a task has `begin` and `end`, its terms
//   prefetch_maps, stage_bytes
//   feed(task, k, a, b, landed)   starts the copies of one step. These get the launch in its place
//   expect(task)                  may ask for what `store` will read
//   store(task, product, slabs)
#pragma once

#include "ck/tile/split_sum.hpp"
#include "ck/tile/stage_ring.hpp"
#include "ck/tile/warpgroup_product.hpp"

namespace ck::tile {

template <class P, bool AAlongK, bool BAlongK>
using ResidentProduct = WarpgroupProduct<P, AAlongK, BAlongK, multiplying_threads(P::threads)>;

inline constexpr int resident_store_depth = 4;

template <class P, class Op>
struct ResidentKernel {
  using Launch = typename Op::Launch;
  using family = typename P::family;
  static constexpr int threads = P::threads, resident_blocks = P::resident;

  // While the kernel before this one still runs.
  static CK_INLINE void prepare(const Launch& launch, arch::Shared shared, const void* parameters) {
    if (Op::is_side_job(launch) || arch::thread_index() != feeding_thread) return;
    Op::prefetch_maps(*static_cast<const Launch*>(parameters));
    ring_in(shared).initialize(Product::waves);
    arch::publish_shared();
  }

  static CK_INLINE void run(const Launch& launch, arch::Shared shared, const void* parameters) {
    if (Op::is_side_job(launch)) return Op::run_side_job(launch);
    arch::barrier();
    // An even share of the registers is too few for 128 sums and an epilogue.
    constexpr bool lends = threads % arch::warpgroup_threads == 0;
    constexpr int share = 65536 / resident_blocks / threads / 8 * 8, kept = 40;
    constexpr int grown = (share * threads - kept * arch::warpgroup_threads) / feeding_thread;
    if (Product::wave() < Product::waves) {
      if constexpr (lends) arch::grow_registers<grown / 8 * 8>();
      multiply(launch, shared);
    } else {
      if constexpr (lends) arch::shrink_registers<kept>();
      if (arch::thread_index() != feeding_thread) return;
      feed(launch, *static_cast<const Launch*>(parameters), ring_in(shared));
    }
  }

 private:
  using Product = typename Op::Product;
  using TileA = typename Product::A::Tile;
  using Ring = StageRing<P::stages, TileA::bytes + Product::B::Tile::bytes>;
  static constexpr int feeding_thread = multiplying_threads(threads);
  static constexpr int barriers_offset = Ring::bytes + Product::waves * Slab<Product>::bytes;
  static_assert(barriers_offset + Ring::barrier_bytes ==
                resident_product_bytes(threads, P::tile_m, P::tile_n, P::k_bytes, P::stages));

  static CK_INLINE Ring ring_in(arch::Shared shared) { return {shared, shared + barriers_offset}; }

  // A task with no terms still has one step, of zeros.
  static CK_INLINE void feed(const Launch& launch, const Launch& maps, Ring ring) {
    CK_NO_UNROLL
    for (index_t i = arch::block_index(); i < Op::task_count(launch); i += arch::block_count()) {
      const auto task = Op::task(launch, i);
      index_t k = task.begin;
      CK_NO_UNROLL
      do {
        const arch::PhaseBarrier landed = ring.claim(Op::stage_bytes(launch));
        Op::feed(launch, maps, task, k, ring.tile(), ring.tile() + TileA::bytes, landed);
        ring.advance();
      } while ((k += Product::tile_k) < task.end);
    }
  }

  static CK_INLINE void multiply(const Launch& launch, arch::Shared shared) {
    Ring ring = ring_in(shared);
    CK_NO_UNROLL
    for (index_t i = arch::block_index(); i < Op::task_count(launch); i += arch::block_count()) {
      const auto task = Op::task(launch, i);
      Op::expect(launch, task);
      Product product;
      if constexpr (sizeof(typename P::input0) == 1 && !is_integer<typename P::input0>) {
        sum_step_by_step(product, ring, task.end - task.begin);
      } else {
        sum(product, ring, task.end - task.begin);
      }
      Op::store(launch, task, product, shared + Ring::bytes);
    }
  }

  // One step's products stay in flight while the next are issued, so a stage is freed a step late.
  static CK_INLINE void sum(Product& product, Ring& ring, index_t terms) {
    const bool leader = arch::lane_index() == 0;
    product.pin_sums();
    arch::PhaseBarrier previous = ring.free();
    index_t k = 0;
    CK_NO_UNROLL
    do {
      ring.wait_full();
      product.start(ring.tile(), ring.tile() + TileA::bytes);
      arch::wait_products<1>();
      if (leader && k > 0) previous.arrive();
      previous = ring.free();
      ring.advance();
    } while ((k += Product::tile_k) < terms);
    product.finish({}, {});
    if (leader) previous.arrive();
  }

  // The matrix unit keeps only about 14 bits of a sum of 8-bit floats, so it gets one step's.
  static CK_INLINE void sum_step_by_step(Product& product, Ring& ring, index_t terms) {
    Product step;
    CK_NO_UNROLL
    do {
      ring.wait_full();
      step.pin_sums();
      step.template start<false>(ring.tile(), ring.tile() + TileA::bytes);
      step.finish({}, {});
      ring.release();
      product.add(step);
    } while ((terms -= Product::tile_k) > 0);
  }
};

}  // namespace ck::tile
