// Runs a Product block by block. A task owns a part of the result and keeps its sums at full
// precision while it walks along k, so the epilogue sees each sum once and rounds once.
#pragma once

#include <cstdint>

#include "loops.hpp"
#include "partition.hpp"

namespace ck::cpu {

template <class Real, class Sum>
class BlockedProduct {
 public:
  BlockedProduct(const Product<Real, Sum>& product, const TileLoop<Real>& tile,
                 const Routines<Real>& routines, int threads)
      : product_(product),
        routines_(routines),
        tile_(tile),
        block_(tile_.blocking),
        transposed_(is_better_transposed()),
        partition_(partition(threads)),
        // Equal passes, since a short last one would cost as much to add up as a full one.
        depth_{product.k, block_.depth_step, ceil_div<offset_t>(product.k, block_.depth)},
        // An odd number of cache lines keeps the rows out of each other's cache sets.
        sum_stride_((ceil_div<offset_t>(partition_.columns.longest(), line) | 1) * line) {}

  void run(Context& context) const {
    const index_t rows = partition_.rows.longest(), columns = partition_.columns.longest();
    const offset_t strip = block_.rows * sum_stride_;
    // What is used again stays whole; what is not reuses one block, which stays in the cache.
    const offset_t panels = rows > block_.rows ? ceil_div<offset_t>(columns, block_.columns) : 1;
    const offset_t b = round_up(block_.rows * block_.a_stride, line);
    const offset_t spare = b + panels * block_.b_elements;
    const offset_t sums = spare + (via_floats() || transposed_ ? strip : 0);
    const offset_t end = sums + (depth_.parts > 1 ? rows * sum_stride_ : strip);
    for_each_task(context, partition_.tasks(), end * sizeof(Real),
                  [&](offset_t task, void* memory) {
                    Real* a = static_cast<Real*>(memory);
                    run_task(task, {a, a + b, a + spare, reinterpret_cast<Sum*>(a + sums)});
                  });
  }

 private:
  static_assert(sizeof(Sum) == sizeof(Real));
  static constexpr int line = 64 / sizeof(Real);
  static constexpr bool integer = Sum(1) / 2 == 0;

  // A part's sums take at most 2 MB, and a thread is worth waking for some 30 microseconds of work.
  static constexpr int max_part_rows = 1056, max_part_columns = 2048 / sizeof(Real);
  static constexpr double min_thread_work = 1 << 19;

  bool via_floats() const { return integer && !block_.integers; }

  struct Scratch {
    Real* a;
    Real* b;
    void* spare;  // one strip, of floats that are yet to become integers or of transposed sums
    Sum* sums;
  };

  // Whether b' a' wastes so much less of the register tile that it pays for transposing the result.
  bool is_better_transposed() const {
    const offset_t m = product_.m, n = product_.n;
    if (product_.tile != Tile::wide) return product_.tile == Tile::flat ? n < m : m < n;
    const auto padded = [&](offset_t rows, offset_t columns) {
      return double(round_up(rows, block_.row_step)) * round_up(columns, block_.column_step);
    };
    if (block_.turn_cost) {
      // The tile wants a along k, and b across it.
      const double k = product_.k, a = m * k, b = n * k;
      const bool a_along = product_.a.is_along_k(), b_along = product_.b.is_along_k();
      const double as_given = a * !a_along + b * b_along,
                   turned = a * a_along + b * !b_along + double(m) * n;
      return (padded(n, m) - padded(m, n)) * k < block_.turn_cost * (as_given - turned);
    }
    return padded(n, m) < 0.7 * padded(m, n);
  }

  Partition partition(int threads) const {
    const offset_t m = transposed_ ? product_.n : product_.m;
    const offset_t n = transposed_ ? product_.m : product_.n;
    const int part_columns = max_part_columns * (product_.tile == Tile::flat ? 4 : 1);
    // A narrow part may be taller, and then packs b less often.
    const int part_rows = product_.tile == Tile::flat ? max_part_rows / 4
                          : n <= max_part_columns / 4 ? max_part_rows * 4
                                                      : max_part_rows;
    Partition parts{{m, block_.row_step, ceil_div<offset_t>(m, part_rows)},
                    {n, block_.column_step, ceil_div<offset_t>(n, part_columns)},
                    product_.entries};
    // In multiply-adds. Packing or finishing an element costs about as much as eight.
    const double work = double(product_.entries) * (m + 8) * (n + 8) * (product_.k + 8);
    parts.share_among(static_cast<offset_t>(min<double>(threads, work / min_thread_work + 1)));
    return parts;
  }

  void run_task(offset_t task, const Scratch& scratch) const {
    const Cut &row_cut = partition_.rows, &column_cut = partition_.columns;
    const auto entry = static_cast<index_t>(task / column_cut.parts / row_cut.parts);
    const Range rows = row_cut.part(task / column_cut.parts % row_cut.parts);
    const Range columns = column_cut.part(task % column_cut.parts);

    const offset_t passes = depth_.parts > 0 ? depth_.parts : 1;
    for (offset_t pass = 0; pass < passes; ++pass) {
      const Range depth = depth_.parts > 0 ? depth_.part(pass) : Range{0, 0};
      for (index_t row = 0; row < rows.count; row += block_.rows) {
        const Range strip = range_at(rows.first + row, block_.rows, rows.first + rows.count);
        Sum* sums = scratch.sums + (passes > 1 ? row * sum_stride_ : 0);
        PackedProduct<Real> packed{};
        packed.c_stride = sum_stride_;
        packed.rows = round_up(strip.count, block_.row_step);
        packed.depth = round_up(depth.count, block_.depth_step);
        packed.add = pass > 0 && !via_floats();
        const Stored& stored = transposed_ ? product_.b : product_.a;
        const Block<const void>& a = stored.block;
        if (columns.count <= block_.in_place_columns && in_lines(stored) &&
            packed.rows == strip.count && packed.depth == depth.count) {
          packed.a = part_from(block_cast<const Real>(a), strip.first, depth.first).data;
          packed.a_stride = a.row_stride;
          packed.a_continues = true;
        } else {
          pack(!transposed_, entry, strip, depth, {scratch.a, block_.a_stride, 1}, packed.rows);
          packed.a = scratch.a;
          packed.a_stride = block_.a_stride;
        }

        const bool stores = block_.stores && product_.place && !transposed_ && pass == passes - 1;
        const PlainResult whole =
            stores ? product_.place(product_.kernel, entry, strip, columns) : PlainResult{};
        packed.result = whole, packed.result_rows = strip.count;

        Real* b = scratch.b;
        for (index_t column = 0; column < columns.count; column += block_.columns) {
          const Range panel =
              range_at(columns.first + column, block_.columns, columns.first + columns.count);
          packed.b = b;
          packed.c = static_cast<Real*>(via_floats() ? scratch.spare : sums) + column;
          packed.columns = round_up(panel.count, block_.column_step);
          if (row == 0) {
            const Block<Real> to{b, block_.b_column_stride, block_.b_depth_stride};
            pack(transposed_, entry, panel, depth, to, packed.columns);
          }
          packed.first_column = column, packed.result_columns = panel.count;
          tile_.run(packed);
          packed.a_continues = false;
          if (rows.count > block_.rows) b += block_.b_elements;
        }

        if constexpr (integer) {
          if (via_floats()) add_integers(scratch.spare, sums, strip.count, columns.count, pass);
        }
        if (pass == passes - 1 && !whole.data) finish(entry, strip, columns, sums, scratch.spare);
      }
    }
  }

  bool in_lines(const Stored& stored) const {
    const auto& [data, row_stride, column_stride] = stored.block;
    return data && stored.storage == Storage::real && column_stride == 1 &&
           (reinterpret_cast<uintptr_t>(data) | row_stride * sizeof(Real)) %
                   block_.in_place_bytes ==
               0;
  }

  // Pads the block with zeros to whole register tiles.
  void pack(bool from_a, index_t entry, Range rows, Range depth, const Block<Real>& to,
            index_t padded_rows) const {
    if (depth.count == 0) return;
    (from_a ? product_.pack_a : product_.pack_b)(product_.kernel, entry, rows, depth, to);
    if (padded_rows > rows.count) {
      routines_.clear(part_from(to, rows.count, 0), padded_rows - rows.count, depth.count);
    }
    if (const index_t rest = round_up(depth.count, block_.depth_step) - depth.count) {
      routines_.clear(part_from(to, 0, depth.count), padded_rows, rest);
    }
  }

  // int8 products are at most 2^14, so a float holds the sum of a pass of up to 2^10 exactly.
  void add_integers(const void* floats, Sum* sums, index_t rows, index_t columns,
                    offset_t pass) const {
    const unsigned keep = pass > 0 ? ~0u : 0;
    for (index_t row = 0; row < rows; ++row) {
      const Real* terms = static_cast<const Real*>(floats) + row * sum_stride_;
      Sum* to = sums + row * sum_stride_;
      for (index_t i = 0; i < columns; ++i) to[i] = (to[i] & keep) + static_cast<int>(terms[i]);
    }
  }

  void finish(index_t entry, Range rows, Range columns, const Sum* sums, void* spare) const {
    if (!transposed_) {
      return product_.finish(product_.kernel, entry, rows, columns, {sums, sum_stride_, 1});
    }
    routines_.read[int(Storage::real)]({sums, 1, sum_stride_},
                                       {static_cast<Real*>(spare), rows.count, 1}, columns.count,
                                       rows.count);
    product_.finish(product_.kernel, entry, columns, rows,
                    {static_cast<Sum*>(spare), rows.count, 1});
  }

  const Product<Real, Sum> product_;
  const Routines<Real>& routines_;
  const TileLoop<Real>& tile_;
  const Blocking block_;
  const bool transposed_;
  const Partition partition_;
  const Cut depth_;
  const offset_t sum_stride_;
};

}  // namespace ck::cpu
