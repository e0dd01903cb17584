// What host.hpp hands to the kernels.
#pragma once

#include "ck/core/launch.hpp"

namespace ck::attention {

inline constexpr int max_head_size = 256;

// A head of q, in one entry of the two batch axes that a kernel knows.
struct Head {
  index_t outer, inner, index;
};

// A stack of matrices.
struct Operand {
  void* data;
  offset_t outer_stride, inner_stride, head_stride, row_stride, column_stride;
  Divisor sharing;  // how many heads of q one of its own serves
  int wide;         // whether its rows can be moved in whole chunks, or the mask's in pairs

  CK_INLINE offset_t offset(Head head) const {
    return head.outer * outer_stride + head.inner * inner_stride +
           sharing.divide(head.index).quotient * head_stride;
  }
  template <class T>
  CK_INLINE MatrixView<T> matrix(Head head) const {
    return {static_cast<T*>(data) + offset(head), row_stride, column_stride};
  }
};

struct Arguments {
  Operand out, q, k, v, mask;
  index_t outer, inner, heads, queries, keys, key_size, value_size;
  index_t group;   // so many neighbouring heads of q have the same keys and values
  int mask_bytes;  // of an element: 1 for bool, and 0 without a mask
  int causal;
  float scale;
};

// The order of a GPU's tiles of rows. The matrices come in sections whose keys and values fit the
// L2 cache together, and a section is walked row tile by row tile. Sections walk up and down in
// turn, so that under a causal mask neighbouring tiles cost alike and the very last cost least.
struct TileOrder {
  Divisor per_section, section, odd_section;
  index_t whole_sections, row_tiles, tiles;

  static constexpr TileOrder of(index_t matrices, index_t row_tiles, index_t section) {
    return {Divisor::of(section * row_tiles),
            Divisor::of(section),
            Divisor::of(matrices % section),
            matrices / section,
            row_tiles,
            matrices * row_tiles};
  }

  CK_INLINE constexpr TileIndex locate(index_t tile) const {
    const auto [nth, within] = per_section.divide(tiles - 1 - tile);
    const auto [row, matrix] =
        nth < whole_sections ? section.divide(within) : odd_section.divide(within);
    return {nth * index_t(section.value) + matrix, nth % 2 ? row_tiles - 1 - row : row, 0};
  }
};

// A matrix has the queries of `group` heads as its rows, with the heads of a query together. Its
// keys are cut into `parts` of `part_keys`.
struct Launch {
  Arguments arguments;
  TileOrder order;
  Divisor group, groups, inner, rows, parts;
  index_t part_keys;
  Partials partials;

  CK_INLINE Head first_head(index_t matrix) const {
    const auto [entry, nth] = groups.divide(matrix);
    const auto [outer_index, inner_index] = inner.divide(entry);
    return {outer_index, inner_index, nth * index_t(group.value)};
  }

  // The start of a row of q, the mask or the result, in elements.
  CK_INLINE offset_t row_offset(const Operand& operand, Head first, index_t row) const {
    const auto [query, nth] = group.divide(row);
    return operand.offset({first.outer, first.inner, first.index + nth}) +
           query * operand.row_stride;
  }
};

struct TensorMapLaunch {
  TensorMap q, k, v;
  Launch launch;
};

// What a part of the keys leaves for two neighbouring columns of the result.
struct PartialPair {
  float maximum, total, sums[2];
};

// The lines of the ring and of the queries. Queries that are `held` in registers pass through the
// last stage.
constexpr int shared_lines(int tile_m, int tile_n, int stages, int held) {
  return stages * tile_n + (held ? max(tile_m - tile_n, 0) : tile_m);
}

// The kernel that stays resident has rings of queries, keys and values with two barriers for each
// stage, and 128 bytes of each row of the result.
constexpr int resident_shared_bytes(int tile_m, int tile_n, int head_dim, int stages,
                                    int query_stages) {
  return (query_stages * tile_m + 2 * stages * tile_n) * head_dim * 2 + tile_m * 128 +
         (query_stages + 2 * stages) * 16;
}

}  // namespace ck::attention
