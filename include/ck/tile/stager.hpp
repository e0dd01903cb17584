// Moves one operand's tiles from global to shared memory.
//
// A source presents any tensor as a matrix of rows by k. It has `data`, `rows`, `row(i)` and
// `term(k)`, which give coordinates whose offsets add up, and `contains(row, term)`, which is
// false for the padding of a convolution.
#pragma once

#include "ck/arch/device.hpp"
#include "ck/tile/shared_tile.hpp"

namespace ck::tile {

// A load has `Bytes`, which the planner has found to be aligned, and to hold zeros where they pass
// an edge. With none, it is one element. There are `Sets` of registers for them.
template <class Source, class Tile, int Threads, int Bytes, int Sets = 1, bool Cached = false>
class Stager {
  using From = typename Source::Element;
  using To = typename Tile::Element;
  static constexpr bool wide = Bytes != 0;
  static constexpr int width = wide ? Bytes / sizeof(From) : 1;
  using Load = conditional_t<wide, native_t<unsigned, max(Bytes / 4, 1)>, From>;
  static constexpr bool direct = arch::has_async_copy && wide && is_same<From, To>;

  // A thread keeps a coordinate for each of its lines and spans. Neighbours' vectors fill a cache
  // line; single elements are dealt out four lines to a thread, which keeps both counts
  // small.
  static constexpr int line_loads = Tile::line_length / width;
  static constexpr int together = Tile::interleaved, groups = Tile::lines / together;
  static constexpr int across =
      min(line_loads,
          wide ? max(bank_row_bytes / max(Bytes, 1), Threads / groups) : 4 * Threads / groups);
  static constexpr int down = Threads / across;
  static constexpr int passes = ceil_div(groups, down) * together, spans = line_loads / across;
  static constexpr int row_count = Tile::along_k ? passes : spans;
  static constexpr int term_count = Tile::along_k ? spans : passes;

 public:
  // Rows past the edge repeat the last ones: their sums are never stored.
  CK_INLINE Stager(const Source& source, index_t first_row)
      : source_(source), rows_left_(source.rows - first_row) {
    CK_UNROLL
    for (int i = 0; i < row_count; ++i) {
      const index_t row = first_row + row_offset(i);
      rows_[i] = source.row(min(row, (source.rows - 1) & (Tile::along_k ? -1 : -width)));
    }
  }

  // Issues the loads of the tile that starts at `k`. Terms from `k_end` on are zero.
  CK_INLINE void start(arch::Shared tile, index_t k, index_t k_end, int set = 0) {
    CK_UNROLL
    for (int t = 0; t < term_count; ++t) {
      const index_t term_index = k + (Tile::along_k ? element(t) : line(t));
      const auto term = source_.term(term_index);
      CK_UNROLL
      for (int r = 0; r < row_count; ++r) {
        const int pass = Tile::along_k ? r : t, span = Tile::along_k ? t : r;
        // Copies bypass the L1 cache, so the repeated rows of an operand that every workgroup
        // reads would all queue for one line of L2.
        const bool repeated = direct && Source::read_by_many && row_offset(r) >= rows_left_;
        const bool inside = source_.contains(rows_[r], term) && !repeated;
        const bool valid = inside && term_index < k_end && busy();
        const From* address = source_.at(rows_[r], term);
        if constexpr (direct) {
          if (busy()) arch::copy_async<Bytes, Cached>(tile + offset(pass, span), address, valid);
        } else {
          loads_[set][pass][span] = arch::load_global_or_zero<Load>(address, valid);
        }
      }
    }
  }

  // Stores what start has left in registers, in the type that the matrix unit takes.
  CK_INLINE void finish(arch::Shared tile, int set = 0) const {
    if constexpr (!direct) {
      if (!busy()) return;
      CK_UNROLL
      for (int i = 0; i < passes / together * spans; ++i) {
        const int pass = i / spans * together, span = i % spans;
        if constexpr (together == 1) store(tile, pass, span, loads_[set][pass][span]);
        if constexpr (together == 2)
          interleave(tile, pass, span, loads_[set][pass][span], loads_[set][pass + 1][span]);
      }
    }
  }

 private:
  static CK_INLINE int line(int pass) {
    return (arch::thread_of<Threads>() / across + pass / together * down) * together +
           pass % together;
  }
  static CK_INLINE int element(int span) {
    return (arch::thread_of<Threads>() % across + span * across) * width;
  }
  static CK_INLINE int row_offset(int i) { return Tile::along_k ? line(i) : element(i); }
  static CK_INLINE bool busy() { return down <= groups || line(0) < Tile::lines; }

  static CK_INLINE int offset(int pass, int span, int within = 0) {
    const int near = pass * down % Tile::swizzle_period;
    return Tile::offset(line(0) + near, element(span) + within, pass * down - near);
  }

  static CK_INLINE void interleave(arch::Shared tile, int pass, int span, Load first, Load second) {
    CK_UNROLL
    for (int half = 0; half < 2; ++half) {
      Load words;
      CK_UNROLL
      for (int i = 0; i < 4; ++i) {
        const unsigned low = first[2 * half + i / 2], high = second[2 * half + i / 2];
        words[i] = i % 2 ? low >> 16 | (high & 0xffff0000) : (low & 0xffff) | high << 16;
      }
      arch::store_shared(tile + Tile::word(line(pass) / 2, element(span) + 4 * half), words);
    }
  }

  static CK_INLINE void store(arch::Shared tile, int pass, int span, Load load) {
    if constexpr (is_same<From, To>) {
      arch::store_shared(tile + offset(pass, span), load);
    } else {
      constexpr int length = min(width, Tile::chunk_length), parts = width / length;
      using Part = typename arch::Raw<length * sizeof(From)>::type;
      auto values = bit_cast<Vector<Part, parts>>(load);
      // Widened loads of one line lie `parts` chunks apart. So that eight lanes still reach eight
      // different chunks of a bank row, they store their parts in different orders.
      // The tiles that are made for asynchronous copies have no registers to spare for that.
      constexpr bool turning = !Tile::along_k && !arch::has_async_copy;
      const int turn = turning ? arch::thread_of<Threads>() % 8 * parts / 8 : 0;
      CK_UNROLL
      for (int bit = 1; bit < parts; bit *= 2) {
        CK_UNROLL
        for (int i = 0; i < parts; ++i) {
          if (i & bit) continue;
          const Part low = values[i], high = values[i + bit];
          values[i] = turn & bit ? high : low;
          values[i + bit] = turn & bit ? low : high;
        }
      }
      CK_UNROLL
      for (int i = 0; i < parts; ++i) {
        arch::store_shared(tile + offset(pass, span, (i ^ turn) * length),
                           convert_each<To>(bit_cast<Vector<From, length>>(values[i])));
      }
    }
  }

  Source source_;
  index_t rows_left_;
  typename Source::Row rows_[row_count];
  Load loads_[Sets][passes][spans] = {};
};

}  // namespace ck::tile
