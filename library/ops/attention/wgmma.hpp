// Attention on sm_90a, after FlashAttention-3 (arxiv.org/abs/2407.08608). A workgroup stays for
// many tiles of rows. Its last warpgroup feeds rings of queries, keys and values with the tensor
// copy engine. The others have 64 rows each, and take turns at the matrix unit: one's softmax runs
// during the products of the next, and during its own product of the previous weights with their
// values.
//
// The steps of all a workgroup's tiles are one stream, so that this overlap holds between tiles
// too.
#pragma once

#include "ck/arch/nvidia/tensor_copy.hpp"
#include "ck/arch/nvidia/wgmma.hpp"
#include "ck/tile/shared_tile.hpp"
#include "ck/tile/stage_ring.hpp"
#include "scores.hpp"

namespace ck::attention {

template <class P>
struct Rings {
  template <int Rows>
  using Tile = tile::ChunkTile<typename P::input0, Rows, P::head_dim, true>;
  using Queries = tile::StageRing<P::query_stages, Tile<P::tile_m>::bytes>;
  using Keys = tile::StageRing<P::stages, Tile<P::tile_n>::bytes>;
  static constexpr int slabs_offset = Queries::bytes + 2 * Keys::bytes;
  static constexpr int barriers_offset = slabs_offset + P::tile_m * tile::bank_row_bytes;
  static_assert(barriers_offset + Queries::barrier_bytes + 2 * Keys::barrier_bytes ==
                resident_shared_bytes(P::tile_m, P::tile_n, P::head_dim, P::stages,
                                      P::query_stages));

  Queries q;
  Keys k, v;

  CK_INLINE explicit Rings(arch::Shared shared)
      : q{shared, shared + barriers_offset},
        k{q.tiles + Queries::bytes, q.barriers + Queries::barrier_bytes},
        v{k.tiles + Keys::bytes, k.barriers + Keys::barrier_bytes} {}
};

// A workgroup's tile of one round. Its keys go from the last to the first.
template <class P>
struct Job {
  Head head;
  index_t query, last_key;

  // Rounds are dealt out forwards and backwards in turn, which evens out tiles that grow shorter.
  static CK_INLINE index_t tile_of(int round) {
    const int block = arch::block_index(), count = arch::block_count();
    return round * count + (round % 2 ? count - 1 - block : block);
  }
  static CK_INLINE bool exists(const Launch& launch, int round) {
    return tile_of(round) < launch.order.tiles;
  }

  static CK_INLINE Job of(const Launch& launch, int round) {
    const TileIndex tile = launch.order.locate(tile_of(round));
    const index_t query = tile.row * P::tile_m, keys = launch.arguments.keys;
    const unsigned end = P::mask::causal ? min(query + P::tile_m, keys) : keys;
    return {launch.first_head(tile.matrix), query, index_t((end - 1) / P::tile_n * P::tile_n)};
  }
};

template <class P>
class Consumer {
  using T = typename P::input0;
  using Unit = arch::ChainedUnit<family::mma, T>;
  using Pair = Vector<float, 2>;
  using Softmax = RunningSoftmax<P, Unit, 2>;
  static constexpr int warpgroups = P::tile_m / arch::warpgroup_rows, wave_rows = 16;
  static constexpr int line_bytes = tile::bank_row_bytes, line_length = line_bytes / sizeof(T);
  static constexpr int score_count = P::tile_n / 8, sum_count = P::head_dim / 8;
  static constexpr int key_steps = P::tile_n / arch::warpgroup_k;

 public:
  CK_INLINE Consumer(const Launch& launch, arch::Shared shared, int wave)
      : launch_(launch),
        rings_(shared),
        wave_(wave),
        slab_(shared + Rings<P>::slabs_offset + wave * wave_rows * line_bytes) {}

  CK_INLINE void run() {
    if (warpgroup() == warpgroups - 1) pass_turn();
    int round = 0;
    Mask<P, Unit, 2> mask = begin_job(round);
    rings_.k.wait_full();
    take_turn();
    start_scores();
    pass_turn();
    arch::wait_products<0>();
    weigh(mask);
    round_weights();
    rings_.v.wait_full();
    CK_NO_UNROLL
    while (key_ > 0 || Job<P>::exists(launch_, round + 1)) {
      // If so, the weights in hand are the last of their job.
      const bool ending = key_ == 0;
      Softmax ended = softmax_;
      key_ -= P::tile_n;
      if (ending) mask = begin_job(++round);
      rings_.k.wait_full();
      take_turn();
      start_scores();
      start_sums();
      pass_turn();
      arch::wait_products<1>();
      const Pair kept = weigh(mask);
      // This wait is a loop, and so keeps the assembler from hoisting the next above the softmax.
      rings_.v.next().wait_full();
      finish_sums();
      round_weights();
      if (ending) {
        store(ended, round - 1);
      } else {
        for_each_sum([&](float& sum, int i) CK_ALWAYS_INLINE { sum *= kept[i]; });
      }
    }
    pin_operands();
    start_sums();
    finish_sums();
    store(softmax_, round);
  }

 private:
  CK_INLINE int warpgroup() const { return wave_ / 4; }
  CK_INLINE void pass_turn() const {
    arch::pass_turn(warpgroup() == warpgroups - 1 ? 1 : warpgroup() + 2);
  }
  CK_INLINE void take_turn() {
    pin_operands();
    arch::wait_for_turn(warpgroup() + 1);
  }

  template <class Visit>
  CK_INLINE void for_each_sum(Visit visit) {
    for_each_result<Unit, 2, sum_count>([&](int i, int j, int e)
                                            CK_ALWAYS_INLINE { visit(sums_[i][j][e], i); });
  }
  CK_INLINE void pin_sums() {
    for_each_sum([](float& sum, int) CK_ALWAYS_INLINE { arch::pin(sum); });
  }
  CK_INLINE void pin_scores() {
    for_each_result<Unit, 2, score_count>([&](int i, int j, int e)
                                              CK_ALWAYS_INLINE { arch::pin(scores_[i][j][e]); });
  }
  CK_INLINE void pin_operands() {
    pin_sums();
    CK_UNROLL
    for (int i = 0; i < 4 * key_steps; ++i) arch::pin(weights_[i / 4][i % 4]);
  }

  CK_INLINE Mask<P, Unit, 2> begin_job(int round) {
    const Job<P> job = Job<P>::of(launch_, round);
    key_ = job.last_key;
    softmax_ = {};
    rings_.q.wait_full();
    return {launch_, job.head, job.query + wave_ * wave_rows};
  }

  CK_INLINE void start_scores() {
    const auto q = arch::matrix_descriptor(
        rings_.q.tile() + warpgroup() * arch::warpgroup_rows * line_bytes, 0);
    const auto k = arch::matrix_descriptor(rings_.k.tile(), 0);
    // A descriptor counts in units of 16 bytes.
    const auto advance = [](int element, int rows) CK_ALWAYS_INLINE {
      return (element / line_length * rows * line_bytes + element % line_length * sizeof(T)) / 16;
    };
    arch::begin_products();
    arch::multiply_async<T, true, true, false>(q, k, scores_);
    CK_UNROLL
    for (int at = arch::warpgroup_k; at < P::head_dim; at += arch::warpgroup_k) {
      arch::multiply_async<T, true, true>(q + advance(at, P::tile_m), k + advance(at, P::tile_n),
                                          scores_);
    }
    arch::commit_products();
  }

  CK_INLINE void start_sums() {
    const auto v = arch::matrix_descriptor(rings_.v.tile(), P::tile_n * line_bytes);
    arch::begin_products();
    CK_UNROLL
    for (int step = 0; step < key_steps; ++step) {
      arch::multiply_async<T, false>(weights_[step], v + step * arch::warpgroup_k * line_bytes / 16,
                                     sums_);
    }
    arch::commit_products();
  }

  CK_INLINE void finish_sums() {
    arch::wait_products<0>();
    pin_sums();
    rings_.v.release();
  }

  // For scores that are complete.
  CK_INLINE Pair weigh(const Mask<P, Unit, 2>& mask) {
    pin_scores();
    rings_.k.release();
    if (key_ == 0) rings_.q.release();
    mask.apply(launch_.arguments, key_, scores_);
    const Pair kept = softmax_.take(scores_, exponent_factor<P>(launch_.arguments));
    pin_scores();
    return kept;
  }

  // Two neighbouring fragments of both rows, in the order of a matrix instruction's registers.
  template <int N>
  static CK_INLINE Vector<unsigned, 4> rounded(const Pair (&c)[2][N], int j) {
    return {Unit::rounded(c[0][j]), Unit::rounded(c[1][j]), Unit::rounded(c[0][j + 1]),
            Unit::rounded(c[1][j + 1])};
  }

  CK_INLINE void round_weights() {
    CK_UNROLL
    for (int step = 0; step < key_steps; ++step) weights_[step] = rounded(scores_, 2 * step);
  }

  // A line of each row at a time passes through the wave's slab, from which lanes take whole
  // chunks. It leaves the sums zero.
  CK_INLINE void store(const Softmax& softmax, int round) {
    using Slab = tile::ChunkTile<T, wave_rows, line_length, true>;
    const Pair factors =
        map([](float total) CK_ALWAYS_INLINE { return normalizer(total); }, softmax.totals());
    for_each_sum([&](float& sum, int i) CK_ALWAYS_INLINE { sum *= factors[i]; });
    const Job<P> job = Job<P>::of(launch_, round);
    const Arguments& arguments = launch_.arguments;
    const int lane = arch::lane_index(), column = lane % 8 * 8;
    const index_t query = job.query + wave_ * wave_rows + lane / 8;
    T* const to = arguments.out.template matrix<T>(job.head).at(query, 0) + column;
    CK_UNROLL
    for (int first = 0; first < P::head_dim; first += line_length) {
      CK_UNROLL
      for (int at = 0; at < line_length; at += 16) {
        arch::store_blocks(slab_ + Slab::offset(lane % 16, at + lane / 16 * 8),
                           rounded(sums_, (first + at) / 8));
      }
      arch::wave_barrier();
      CK_UNROLL
      for (int row = 0; row < wave_rows; row += 4) {
        const auto chunk =
            arch::load_shared<native_t<unsigned, 4>>(slab_ + Slab::offset(row + lane / 8, column));
        if (query + row < arguments.queries && first + column < arguments.value_size) {
          arch::store_global(to + row * arguments.out.row_stride + first, chunk);
        }
      }
      arch::wave_barrier();
    }
    for_each_sum([](float& sum, int) CK_ALWAYS_INLINE { sum = 0; });
  }

  const Launch& launch_;
  Rings<P> rings_;
  const int wave_;
  const arch::Shared slab_;
  index_t key_;  // the first of the newest scores
  Softmax softmax_;
  Pair scores_[2][score_count] = {}, sums_[2][sum_count] = {};
  Vector<unsigned, 4> weights_[key_steps] = {};
};

}  // namespace ck::attention

namespace ck::ops {

template <class P>
struct attention_wgmma {
  using Launch = ck::attention::TensorMapLaunch;
  using family = typename P::family;
  using Rings = ck::attention::Rings<P>;
  using Job = ck::attention::Job<P>;
  static constexpr int threads = P::threads, resident_blocks = 1;
  static constexpr int consumer_waves = P::tile_m / 16;
  static_assert(threads == consumer_waves * arch::wave_size + arch::warpgroup_threads);

  // While the kernel before this one still runs.
  static CK_INLINE void prepare(const Launch&, arch::Shared shared, const void* parameters) {
    if (arch::thread_index() == 0) {
      const Launch& maps = *static_cast<const Launch*>(parameters);
      arch::prefetch_map(&maps.q), arch::prefetch_map(&maps.k), arch::prefetch_map(&maps.v);
      const Rings rings(shared);
      rings.q.initialize(consumer_waves);
      rings.k.initialize(consumer_waves);
      rings.v.initialize(consumer_waves);
      arch::publish_shared();
    }
    arch::barrier();
  }

  static CK_INLINE void run(const Launch& launch, arch::Shared shared, const void* parameters) {
    // The shuffle tells the assembler that a wave's lanes agree.
    const int wave = arch::shuffle(arch::thread_index() / arch::wave_size, 0);
    if (wave < consumer_waves) {
      arch::grow_registers<(threads == 384 ? 240 : 160)>();
      ck::attention::Consumer<P>(launch.launch, shared, wave).run();
    } else {
      arch::shrink_registers<(threads == 384 ? 24 : 32)>();
      if (wave == consumer_waves && arch::elected())
        produce(launch.launch, *static_cast<const Launch*>(parameters), Rings(shared));
    }
  }

 private:
  // A map leaves out the batch axes that its operand is broadcast along.
  template <int Rows, class Ring>
  static CK_INLINE void copy(Ring& ring, const TensorMap& map,
                             const ck::attention::Operand& operand, ck::attention::Head head,
                             index_t row) {
    using Tile = typename Rings::template Tile<Rows>;
    const arch::PhaseBarrier full = ring.claim();
    CK_UNROLL
    for (int panel = 0; panel < Tile::bytes / Tile::panel_bytes; ++panel) {
      arch::copy_box(
          ring.tile() + panel * Tile::panel_bytes, &map, full,
          {panel * 64, row, operand.sharing.divide(head.index).quotient,
           operand.inner_stride ? head.inner : 0, operand.outer_stride ? head.outer : 0});
    }
    ring.advance();
  }

  static CK_INLINE void produce(const ck::attention::Launch& launch, const Launch& maps,
                                Rings rings) {
    const auto& arguments = launch.arguments;
    CK_NO_UNROLL
    for (int round = 0; Job::exists(launch, round); ++round) {
      const Job job = Job::of(launch, round);
      copy<P::tile_m>(rings.q, maps.q, arguments.q, job.head, job.query);
      CK_NO_UNROLL
      for (index_t key = job.last_key; key >= 0; key -= P::tile_n) {
        copy<P::tile_n>(rings.k, maps.k, arguments.k, job.head, key);
        copy<P::tile_n>(rings.v, maps.v, arguments.v, job.head, key);
      }
    }
  }
};

}  // namespace ck::ops
