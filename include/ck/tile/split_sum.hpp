// The two halves of a product whose sum is cut into parts.
#pragma once

#include "ck/tile/partials.hpp"
#include "ck/tile/store.hpp"

namespace ck::tile {

// What a workgroup sums at one time.
struct Task {
  Corner corner;
  index_t matrix;
  index_t stacked;  // the place of its part and matrix among the partials
  index_t begin, end;
};

template <class P, bool MaySplit = Splits<P>>
CK_INLINE Task task_of(const SplitSum& split, TileIndex tile, index_t terms) {
  if constexpr (!MaySplit) return {corner_of<P>(tile), tile.matrix, 0, 0, terms};
  const auto [part, matrix] = split.matrices.divide(tile.matrix);
  const index_t begin = part * split.length;
  return {corner_of<P>(tile), matrix, tile.matrix, begin, begin + min(split.length, terms - begin)};
}

// Without data if the sums are whole.
template <class Sum, bool MaySplit>
CK_INLINE PlainDestination<Sum> part_of(const SplitSum& split, const Task& task) {
  PlainDestination<Sum> part{};
  if (!MaySplit || !split.partials.data) return part;
  part.rows = split.rows.value;
  part.columns = split.runs.value * SplitSum::run;
  part.e = {
      static_cast<Sum*>(split.partials.data) + offset_t(task.stacked) * part.rows * part.columns,
      part.columns, 1};
  return part;
}

// The second launch. Calls store(sums, matrix, row, column) for each run of a row.
template <class P, class Sum, class Store>
CK_INLINE void finish_parts(const SplitSum& split, Store store) {
  using Run = Vector<Sum, SplitSum::run>;
  finish<side_threads(P::threads)>(split.partials, split.parts, Run{}, Add{},
                                   [&](index_t index, const Run& sums) CK_ALWAYS_INLINE {
                                     const auto [line, run] = split.runs.divide(index);
                                     const auto [matrix, row] = split.rows.divide(line);
                                     store(sums, matrix, row, run * SplitSum::run);
                                   });
}

}  // namespace ck::tile
