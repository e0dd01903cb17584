// Products that read b where it lies. A layer's weights are used for few rows, and packing them
// would take longer than the arithmetic.
#pragma once

#include <cstdint>

#include "loops.hpp"
#include "partition.hpp"

namespace ck::cpu {

template <class Sum>
class InPlaceProduct {
 public:
  InPlaceProduct(const Product<float, Sum>& product, const Loops& loops, int threads)
      : product_(product),
        loops_(loops.in_place),
        routines_(loops.floats.routines),
        threads_(threads) {}

  // False, and nothing is done, for a product that is better packed.
  bool try_run(Context& context, bool bf16_pairs) const {
    const Block<const void>& b = product_.b.block;
    const Storage storage = product_.b.storage;
    if (product_.k == 0 || product_.k > ThinProduct::max_depth) return false;
    // A batch has no tiles for thin results.
    if (product_.tile != Tile::wide || product_.entries > 1) {
      if ((!b.data && !product_.b_of) || product_.n < least_columns / 4) return false;
      const auto loop = (b.column_stride == 1 ? loops_.along_k : loops_.along_n)[int(storage)];
      if (product_.m > ThinProduct::max_rows || !loop) return false;
      if ((storage == Storage::int8) != (product_.a.storage == Storage::int8)) return false;
      if (b.column_stride != 1 && b.row_stride != 1) return false;
      return run_thin(context, loop,
                      storage == Storage::real   ? 4
                      : storage == Storage::int8 ? 1
                                                 : 2),
             true;
    }
    // The first test only keeps the loops below out of the code for integers.
    if (is_same<Sum, int> || !b.data || product_.m > max_rows || product_.n < least_columns)
      return false;
    if (bf16_pairs && has_pairs(product_.a) && has_pairs(product_.b)) {
      return run_lines(context, true), true;
    }
    if (storage != Storage::real || b.column_stride != 1) return false;
    return run_lines(context, false), true;
  }

 private:
  // A task holds whole rows of a, and its lines of b fill a register tile.
  static constexpr offset_t least_columns = 64;
  static constexpr offset_t max_rows = 256;  // for more, packing b pays
  static constexpr offset_t packed_words = 1 << 17, max_task_rows = 128;  // for the second cache
  static constexpr index_t strip_lines = 96, strip_columns = 2048;
  static constexpr double min_thread_work = 1 << 19;  // in multiply-adds; a load is worth 16

  bool has_pairs(const Stored& matrix) const {
    const auto& [data, row_stride, column_stride] = matrix.block;
    return data && matrix.storage == Storage::bf16 && column_stride == 1 && row_stride != 0 &&
           (row_stride | product_.k) % 2 == 0 && reinterpret_cast<uintptr_t>(data) % 4 == 0;
  }

  // Tasks divide b before a, so that each line comes from memory once.
  Partition partition(Cut rows, int column_step) const {
    const double work = double(product_.m + 16) * product_.entries * product_.n * product_.k;
    const auto threads = static_cast<offset_t>(min<double>(threads_, work / min_thread_work + 1));
    Partition parts{rows, {product_.n, column_step, 1}, product_.entries};
    while (parts.tasks() % threads != 0 && parts.tasks() < 8 * threads &&
           parts.columns.parts < parts.columns.steps()) {
      ++parts.columns.parts;
    }
    return parts;
  }

  void run_thin(Context& context, void (*loop)(const ThinProduct&), int b_bytes) const {
    const Block<const void>& b = product_.b.block;
    const Range all{0, index_t(product_.m)}, depth{0, index_t(product_.k)};
    const bool along_k = b.column_stride == 1;
    const index_t rows =
        along_k && all.count > 1 && b_bytes > 1 ? ThinProduct::max_rows : all.count;
    const Cut cut = partition({product_.m, 1, 1}, least_columns).columns;
    const offset_t words = rows * (strip_columns + product_.k);
    const offset_t elements = cut.parts > 1 ? task_elements : product_.n * product_.k;
    for_each_item(
        context, cut.parts * product_.entries, elements, words * sizeof(float),
        [&](offset_t task, void* memory) {
          const auto entry = index_t(task / cut.parts);
          const void* const first = b.data ? b.data : product_.b_of(product_.kernel, entry);
          float *const c = static_cast<float*>(memory), *const a = c + rows * strip_columns;
          product_.pack_a(product_.kernel, entry, all, depth, {a, depth.count, 1});
          __builtin_memset(a + all.count * depth.count, 0,
                           sizeof(float) * (rows - all.count) * depth.count);
          const Range part = cut.part(task % cut.parts);
          for (index_t column = 0; column < part.count; column += strip_columns) {
            const Range strip =
                range_at(part.first + column, strip_columns, part.first + part.count);
            loop({a, static_cast<const char*>(first) + strip.first * b.row_stride * b_bytes,
                  along_k ? b.row_stride : b.column_stride, c, rows, strip.count, depth.count});
            product_.finish(product_.kernel, entry, all, strip,
                            {reinterpret_cast<Sum*>(c), strip.count, 1});
          }
        });
  }

  void run_lines(Context& context, bool pairs) const {
    const index_t depth = index_t(product_.k >> pairs), panel = loops_.panel_rows;
    const offset_t most =
        max<offset_t>(min(packed_words / depth, max_task_rows) / panel, 1) * panel;
    const Partition parts =
        partition({product_.m, panel, ceil_div(product_.m, most)}, loops_.least_lines);
    const offset_t b_stride = product_.b.block.row_stride >> pairs;
    const offset_t words = most * (depth + 2 * strip_lines);
    for_each_task(context, parts.tasks(), words * sizeof(float), [&](offset_t task, void* memory) {
      float *const c = static_cast<float*>(memory), *const turned = c + most * strip_lines;
      float* const a = turned + most * strip_lines;
      const Range rows = parts.rows.part(task / parts.columns.parts);
      const Range part = parts.columns.part(task % parts.columns.parts);
      for (index_t row = 0; row < rows.count; row += panel) {
        const Range some = range_at(rows.first + row, panel, rows.first + rows.count);
        pack_panel(some, depth, pairs, a + offset_t(row) * depth);
      }
      const auto width = index_t(round_up(rows.count, loops_.row_step));
      for (index_t line = 0; line < part.count; line += strip_lines) {
        const Range strip = range_at(part.first + line, strip_lines, part.first + part.count);
        const index_t lead = max(loops_.least_lines - strip.count, 0);  // the last may be too short
        const float* b = static_cast<const float*>(product_.b.block.data);
        (pairs ? loops_.bf16_pairs
               : loops_.floats)({a, b + (strip.first - lead) * b_stride, b_stride, c, width,
                                 strip.count + lead, depth});
        copy_words({c + lead * width, 1, width}, {turned, strip_lines, 1}, rows.count, strip.count);
        product_.finish(product_.kernel, 0, rows, strip,
                        {reinterpret_cast<Sum*>(turned), strip_lines, 1});
      }
    });
  }

  void pack_panel(Range rows, index_t depth, bool pairs, float* panel) const {
    const Block<float> to{panel, 1, loops_.panel_rows};
    if (rows.count < loops_.panel_rows) {
      __builtin_memset(panel, 0, sizeof(float) * depth * loops_.panel_rows);
    }
    if (!pairs) return product_.pack_a(product_.kernel, 0, rows, {0, depth}, to);
    const offset_t stride = product_.a.block.row_stride / 2;
    const float* words = static_cast<const float*>(product_.a.block.data) + rows.first * stride;
    copy_words({words, stride, 1}, to, rows.count, depth);
  }

  void copy_words(const Block<const void>& from, const Block<float>& to, index_t rows,
                  index_t columns) const {
    routines_.read[int(Storage::real)](from, to, rows, columns);
  }

  const Product<float, Sum>& product_;
  const InPlaceLoops& loops_;
  const Routines<float>& routines_;
  const int threads_;
};

}  // namespace ck::cpu
