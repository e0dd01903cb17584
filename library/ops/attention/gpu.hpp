// Attention on any GPU. A workgroup takes a tile of rows through a part of the keys, whose tiles
// alternate with those of the values in a ring of stages. Each wave has whole rows, so their
// softmax and their weights never leave its registers.
#pragma once

#include "ck/tile/fragments.hpp"
#include "ck/tile/line_loader.hpp"
#include "ck/tile/partials.hpp"
#include "scores.hpp"

namespace ck::attention {

// A wave's queries, weights and sums, and its two products.
template <class P>
struct Wave {
  using Unit = arch::ChainedUnit<typename P::family, typename P::input0>;
  using Result = typename Unit::Result;
  static constexpr bool plain = is_same<typename P::family, family::dl>;
  static constexpr int rows = P::tile_m * arch::wave_size / P::threads;
  static constexpr int step_k = Unit::groups * Unit::run, size_steps = P::head_dim / step_k;
  // The values are read a band of columns at a time, to spare registers.
  static constexpr int band = plain ? Unit::run * Unit::columns : min(512 / Unit::run, 64),
                       bands = P::head_dim / band;

  template <bool IsA, int TileRows, int WaveRows, int K, bool AlongK>
  using Reader =
      tile::FragmentReader<tile::FragmentShape<Unit, IsA, TileRows, WaveRows, K>, AlongK>;
  using Q = Reader<true, P::tile_m, rows, P::head_dim, true>;
  using K = Reader<false, P::tile_n, P::tile_n, P::head_dim, true>;
  using V = Reader<false, P::head_dim, band, P::tile_n, false>;
  using Run = typename Q::Run;
  static constexpr int m = Q::count;

  Run queries[P::held ? size_steps : 1][m];
  Result sums[bands][m][V::count] = {};
  RunningSoftmax<P, Unit, m> softmax;

  static CK_INLINE int first_row() {
    return arch::thread_of<P::threads>() / arch::wave_size * rows;
  }

  CK_INLINE void hold(arch::Shared q) {
    CK_UNROLL
    for (int step = 0; step < size_steps; ++step)
      Q::read(q, first_row(), step * step_k, queries[step]);
  }

  CK_INLINE void score(arch::Shared q, arch::Shared k, index_t size,
                       Result (&scores)[m][K::count]) {
    const auto multiply = [&](int step) CK_ALWAYS_INLINE {
      Run keys[K::count];
      if constexpr (!P::held) Q::read(q, first_row(), step * step_k, queries[0]);
      K::read(k, 0, step * step_k, keys);
      Unit::multiply(queries[P::held ? step : 0], keys, scores);
    };
    if constexpr (P::held) {
      CK_UNROLL
      for (int step = 0; step < size_steps; ++step) multiply(step);
    } else {
      constexpr int together = tile::LoadsBlocks<Unit, true> ? 64 / step_k : 1;
      CK_NO_UNROLL
      for (int step = 0; step * step_k < size; step += together) {
        CK_UNROLL
        for (int i = 0; i < together; ++i) multiply(step + i);
      }
    }
  }

  CK_INLINE void weigh(Result (&scores)[m][K::count], float factor) {
    const auto kept = softmax.take(scores, factor);
    for_each_result<Unit, m, bands * V::count>([&](int i, int j, int e) CK_ALWAYS_INLINE {
      sums[j / V::count][i][j % V::count][e] *= kept[i];
    });
  }

  CK_INLINE void add_values(const Result (&weights)[m][K::count], arch::Shared v) {
    const auto multiply = [&](int step) CK_ALWAYS_INLINE {
      Run terms[m];
      CK_UNROLL
      for (int i = 0; i < m; ++i) terms[i] = Unit::as_operand(weights[i], step);
      CK_UNROLL
      for (int nth = 0; nth < bands; ++nth) {
        Run values[V::count];
        V::read(v, nth * band, step * step_k, values);
        Unit::multiply(terms, values, sums[nth]);
        if (bands > 2) arch::keep_order();
        if constexpr (plain && P::head_dim > 128) arch::end_block(sums[nth]);
      }
    };
    if constexpr (plain) {
      // One step is already hundreds of instructions.
      CK_NO_UNROLL
      for (int step = 0; step < P::tile_n / step_k; ++step) multiply(step);
    } else {
      CK_UNROLL
      for (int step = 0; step < P::tile_n / step_k; ++step) multiply(step);
    }
  }

  // Calls visit(column, sums) for pairs of neighbouring columns in this lane's ith row. They are in
  // one fragment or in two, as the reader of the values has dealt them out.
  template <class Visit>
  CK_INLINE void for_each_pair(int i, Visit visit) const {
    constexpr bool within = tile::LoadsBlocks<Unit, false>;
    const int first = V::place(0, Unit::result_column(arch::lane_index(), 0));
    for_each_result<Unit, bands, V::count>([&](int nth, int j, int e) CK_ALWAYS_INLINE {
      if ((within ? e : j) % 2) return;
      visit(first + nth * band + V::place(j, Unit::result_column(0, e)),
            Vector<float, 2>{sums[nth][i][j][e], sums[nth][i][j + !within][e + within]});
    });
  }
};

}  // namespace ck::attention

namespace ck::ops {

template <class P>
struct attention {
  using Launch = ck::attention::Launch;
  using family = typename P::family;
  using T = typename P::input0;
  using Wave = ck::attention::Wave<P>;
  using Unit = typename Wave::Unit;
  using Arguments = ck::attention::Arguments;
  using Head = ck::attention::Head;
  using Operand = ck::attention::Operand;
  using PartialPair = ck::attention::PartialPair;
  static constexpr int threads = P::threads, resident_blocks = P::resident;
  static constexpr int line_bytes = P::head_dim * sizeof(typename Unit::Operand);
  static constexpr int stage_bytes = P::tile_n * line_bytes;
  static constexpr int shared_bytes =
      ck::attention::shared_lines(P::tile_m, P::tile_n, P::stages, P::held) * line_bytes;
  static constexpr int pairs = P::head_dim / 2;
  static_assert(P::stages % 2 == 0, "keys and values each have their own stages");

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    if (launch.partials.finishing) return finish(arch::reread(launch));
    const auto& arguments = launch.arguments;
    const auto [matrix, part, first_row, head] = job_of(launch);
    const index_t rows = launch.rows.value;
    const index_t wave_row = first_row + Wave::first_row(), begin = part * launch.part_keys;
    // The end of the keys that the rows before `end_row` take here.
    const auto end_for = [&](index_t end_row) CK_ALWAYS_INLINE {
      const index_t seen =
          P::mask::causal ? launch.group.divide(end_row - 1).quotient + 1 : arguments.keys;
      return begin + min(min(seen, arguments.keys) - begin, launch.part_keys);
    };
    const index_t end = end_for(first_row + P::tile_m);
    const index_t wave_end = wave_row < rows ? end_for(wave_row + Wave::rows) : 0;

    // Each of these loads a tile while `work` runs, and is one group of copies.
    const auto load_keys = [&](int stage, index_t key, auto work) CK_ALWAYS_INLINE {
      load<false>(launch, shared + stage * stage_bytes, head, key, end, work);
    };
    const auto load_values = [&](int stage, index_t key, auto work) CK_ALWAYS_INLINE {
      load<true>(launch, shared + stage * stage_bytes, head, key, end, work);
    };
    const auto await = []() CK_ALWAYS_INLINE {
      arch::wait_copies<P::stages - 2>();
      arch::barrier();
    };

    const arch::Shared q = shared + (P::stages - P::held) * stage_bytes;
    load_queries(launch, q, head, first_row);
    CK_NO_UNROLL
    for (int stage = 0; stage < P::stages; stage += 2) {
      const index_t key = begin + stage / 2 * P::tile_n;
      load_keys(stage, key, [] {});
      if (stage + 2 < P::stages) load_values(stage + 1, key, [] {});
    }
    Wave wave;
    const ck::attention::Mask<P, Unit, Wave::m> mask(launch, head, wave_row);
    if constexpr (P::held) {
      await();
      if (wave_row < rows) wave.hold(q);
    }

    constexpr int lead = P::stages / 2 * P::tile_n;
    int stage = 0;
    CK_NO_UNROLL
    for (index_t key = begin; key < end; key += P::tile_n, stage = (stage + 2) % P::stages) {
      typename Unit::Result scores[Wave::m][Wave::K::count] = {};
      await();
      load_values((stage + P::stages - 1) % P::stages, key + lead - P::tile_n,
                  [&]() CK_ALWAYS_INLINE {
                    if (key >= wave_end) return;
                    wave.score(q, shared + stage * stage_bytes, arguments.key_size, scores);
                    mask.apply(arguments, key, scores);
                    wave.weigh(scores, ck::attention::exponent_factor<P>(arguments));
                  });
      await();
      load_keys(stage, key + lead, [&]() CK_ALWAYS_INLINE {
        if (key >= wave_end) return;
        wave.add_values(scores, shared + (stage + 1) * stage_bytes);
      });
    }
    arch::wait_copies<0>();
    arch::barrier();
    if (wave_row >= rows) return;
    const Launch& again = arch::reread(launch);
    again.parts.value > 1 ? leave_part(again, wave) : store(again, wave, shared);
  }

 private:
  struct Job {
    index_t matrix, part, first_row;
    Head head;
  };

  static CK_INLINE Job job_of(const Launch& launch) {
    const auto [nth_tile, part] = launch.parts.divide(arch::block_index());
    const TileIndex tile = launch.order.locate(nth_tile);
    return {tile.matrix, part, tile.row * P::tile_m, launch.first_head(tile.matrix)};
  }

  static CK_INLINE void load_queries(const Launch& launch, arch::Shared to, Head head,
                                     index_t first_row) {
    const Operand& q = launch.arguments.q;
    const auto line_of = [&](int first, int further) CK_ALWAYS_INLINE {
      const index_t row = first_row + first + further;
      return tile::Line<T>{static_cast<const T*>(q.data) + launch.row_offset(q, head, row),
                           row < index_t(launch.rows.value)};
    };
    tile::LineLoader<T, typename Wave::Q::Tile, threads> loader(to, launch.arguments.key_size);
    // Waves that have no row read none.
    const int rows = min<index_t>(launch.rows.value - first_row, P::tile_m);
    const int lines = ceil_div(rows, Wave::rows) * Wave::rows;
    q.wide ? loader.copy(line_of, lines) : loader.gather(line_of, q.column_stride);
  }

  // Values lie in the order in which the weights become terms.
  template <bool Values, class Work>
  static CK_INLINE void load(const Launch& launch, arch::Shared to, Head head, index_t first_key,
                             index_t end, Work work) {
    const auto& arguments = launch.arguments;
    const auto lines_of = [=](const Operand& operand) CK_ALWAYS_INLINE {
      return [=, view = operand.matrix<const T>(head)](int first, int further) CK_ALWAYS_INLINE {
        const index_t key = first_key + (Values ? Unit::column_at(first) : first);
        const int more = Values ? Unit::column_at(further) : further;
        return tile::Line<T>{view.at(key, 0) + more * view.row_stride, more < end - key};
      };
    };
    using Tile = conditional_t<Values, typename Wave::V::Tile, typename Wave::K::Tile>;
    constexpr auto which = Values ? &Arguments::v : &Arguments::k;
    constexpr auto size = Values ? &Arguments::value_size : &Arguments::key_size;
    using Loader = tile::LineLoader<T, Tile, threads>;
    const bool wanted = first_key < end, wide = (arguments.*which).wide;
    if (wanted && !wide) {
      const Arguments& again = arch::reread(launch).arguments;
      Loader(to, again.*size).gather(lines_of(again.*which), (again.*which).column_stride);
    }
    Loader loader(to, arguments.*size);
    if (wanted && wide) loader.start(lines_of(arguments.*which));
    arch::commit_copies();
    work();
    if (wanted && wide) loader.finish();
  }

  static CK_INLINE int row_in_wave(int i) {
    return i * Unit::rows + Unit::result_row(arch::lane_index(), 0);
  }

  // Through shared memory, from which the lanes take whole chunks of a row.
  static CK_INLINE void store(const Launch& launch, const Wave& wave, arch::Shared shared) {
    const Job job = job_of(launch);
    const index_t wave_row = job.first_row + Wave::first_row();
    constexpr int width = chunk_bytes / sizeof(T), chunks = P::head_dim / width;
    constexpr int pitch = (chunks + 1) * chunk_bytes;
    static_assert(P::tile_m * pitch <= shared_bytes);
    const arch::Shared slab = shared + Wave::first_row() * pitch;
    const auto totals = wave.softmax.totals();
    CK_UNROLL
    for (int i = 0; i < Wave::m; ++i) {
      const auto factor = broadcast<2>(ck::attention::normalizer(totals[i]));
      wave.for_each_pair(i, [&](int column, Vector<float, 2> sums) CK_ALWAYS_INLINE {
        arch::store_shared(slab + row_in_wave(i) * pitch + column * int(sizeof(T)),
                           convert_each<T>(sums * factor));
      });
    }
    arch::wave_barrier();
    const Operand& out = launch.arguments.out;
    const int count = min<index_t>(launch.rows.value - wave_row, Wave::rows) * chunks;
    CK_NO_UNROLL
    for (int index = arch::lane_index(); index < count; index += arch::wave_size) {
      const int row = index / chunks, column = index % chunks * width;
      const int length = min(launch.arguments.value_size - column, width);
      const arch::Shared from = slab + row * pitch + column * int(sizeof(T));
      T* const to = static_cast<T*>(out.data) + launch.row_offset(out, job.head, wave_row + row) +
                    column * out.column_stride;
      if (out.wide && length > 0)
        arch::store_global(to, arch::load_shared<native_t<unsigned, 4>>(from));
      CK_NO_UNROLL
      for (int i = 0; !out.wide && i < length; ++i) {
        arch::store_global(to + i * out.column_stride,
                           arch::load_shared<T>(from + i * int(sizeof(T))));
      }
    }
  }

  static CK_INLINE void leave_part(const Launch& launch, const Wave& wave) {
    const Job job = job_of(launch);
    const auto totals = wave.softmax.totals();
    const index_t rows = launch.rows.value;
    CK_UNROLL
    for (int i = 0; i < Wave::m; ++i) {
      const index_t row = job.first_row + Wave::first_row() + row_in_wave(i);
      if (row >= rows) continue;
      auto* const to =
          tile::partial<PartialPair>(launch.partials, job.part, (job.matrix * rows + row) * pairs);
      wave.for_each_pair(i, [&](int column, Vector<float, 2> sums) CK_ALWAYS_INLINE {
        arch::store_global(to + column / 2,
                           PartialPair{wave.softmax.maxima[i], totals[i], {sums[0], sums[1]}});
      });
    }
  }

  // The second launch.
  static CK_INLINE void finish(const Launch& launch) {
    const float factor = ck::attention::exponent_factor<P>(launch.arguments);
    const auto merge = [=](PartialPair a, PartialPair b) CK_ALWAYS_INLINE {
      const float maximum = __builtin_fmaxf(a.maximum, b.maximum),
                  shift = ck::attention::shift_for(maximum);
      const float x = arch::approximate_exp2((a.maximum - shift) * factor);
      const float y = arch::approximate_exp2((b.maximum - shift) * factor);
      return PartialPair{maximum,
                         a.total * x + b.total * y,
                         {a.sums[0] * x + b.sums[0] * y, a.sums[1] * x + b.sums[1] * y}};
    };
    tile::finish<threads>(
        launch.partials, launch.parts.value, PartialPair{-infinity<float>, 0, {}}, merge,
        [&](index_t result, PartialPair whole) CK_ALWAYS_INLINE {
          const Operand& out = launch.arguments.out;
          const auto [matrix, row] = launch.rows.divide(result / pairs);
          T* const to =
              static_cast<T*>(out.data) + launch.row_offset(out, launch.first_head(matrix), row);
          CK_UNROLL
          for (int i = 0; i < 2; ++i) {
            const int column = result % pairs * 2 + i;
            const T value = convert<T>(whole.sums[i] * ck::attention::normalizer(whole.total));
            if (column < launch.arguments.value_size)
              arch::store_global(to + column * out.column_stride, value);
          }
        });
  }
};

}  // namespace ck::ops
