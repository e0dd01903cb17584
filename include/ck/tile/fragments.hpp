// The ways in which a wave reads its fragments of A or B from a shared tile.
//
// Each has the Tile that it can read without bank conflicts, `place`, the row of the wave's part
// that a row of a fragment stands for, and `read`. "Row" means a row of A or a column of B.
#pragma once

#include "ck/arch/matrix.hpp"
#include "ck/tile/shared_tile.hpp"

namespace ck::tile {

template <class MatrixUnit, bool IsA, int TileRows, int WaveRows, int TileK>
struct FragmentShape {
  using Unit = MatrixUnit;
  using T = typename Unit::Operand;
  using Run = arch::Packed<T, Unit::run>;
  static constexpr bool is_a = IsA;
  static constexpr int tile_rows = TileRows, tile_k = TileK;
  static constexpr int rows = IsA ? Unit::rows : Unit::columns;
  static constexpr int count = exact_div(number<WaveRows>, number<rows>);
  static constexpr int chunk_length = chunk_bytes / sizeof(T);

  static CK_INLINE int row_of(int lane) { return IsA ? Unit::a_row(lane) : Unit::b_column(lane); }
  static CK_INLINE int place(int fragment, int row) { return fragment * rows + row; }
};

// k is contiguous: a lane reads its run as it lies.
template <class Shape>
struct RunReader : Shape {
  using Unit = typename Shape::Unit;
  using Run = typename Shape::Run;
  using Tile = ChunkTile<typename Shape::T, Shape::tile_rows, Shape::tile_k, true>;

  static CK_INLINE void read(arch::Shared tile, int first_row, int k, Run (&runs)[Shape::count]) {
    using Chunk = native_t<unsigned, 4>;
    constexpr int chunks = sizeof(Run) / sizeof(Chunk);
    const int lane = arch::lane_index();
    CK_UNROLL
    for (int fragment = 0; fragment < Shape::count; ++fragment) {
      const int row = fragment * Shape::rows, near = row % Tile::swizzle_period;
      Vector<Chunk, chunks> run;
      CK_UNROLL
      for (int i = 0; i < chunks; ++i) {
        const int element = k + Unit::group(lane) * Unit::run + i * Shape::chunk_length;
        run[i] = arch::load_shared<Chunk>(
            tile + Tile::offset(first_row + Shape::row_of(lane) + near, element, row - near));
      }
      runs[fragment] = bit_cast<Run>(run);
    }
  }
};

// The rows are contiguous. They are dealt out so that a lane's rows in neighbouring fragments are
// neighbours: it reads them as one vector for each k, and transposes in registers.
template <class Shape>
struct TransposingReader : Shape {
  using Unit = typename Shape::Unit;
  using Run = typename Shape::Run;
  using T = typename Shape::T;
  static constexpr int width = min(Shape::count, Shape::chunk_length);
  static constexpr int group_chunks = Shape::rows * width / Shape::chunk_length;
  using Tile = SharedTile<T, Shape::tile_rows, Shape::tile_k, false, Unit::run_span, Unit::groups,
                          group_chunks>;

  static CK_INLINE int place(int fragment, int row) {
    return (fragment / width * Shape::rows + row) * width + fragment % width;
  }

  static CK_INLINE void read(arch::Shared tile, int first_row, int k, Run (&runs)[Shape::count]) {
    constexpr int span = Unit::run_span;
    const int lane = arch::lane_index();
    CK_UNROLL
    for (int fragment = 0; fragment < Shape::count; fragment += width) {
      const int row = first_row + place(fragment, Shape::row_of(lane));
      Run gathered[width] = {};
      CK_UNROLL
      for (int i = 0; i < Unit::run; ++i) {
        const int further = k + i / span * span * Unit::groups + i % span;
        const auto across = arch::load_shared<arch::Packed<T, width>>(
            tile + Tile::offset(Unit::group(lane) * span, row, further));
        CK_UNROLL
        for (int j = 0; j < width; ++j) gathered[j][i] = across[j];
      }
      CK_UNROLL
      for (int j = 0; j < width; ++j) runs[fragment + j] = gathered[j];
    }
  }
};

// The rows are contiguous, and were interleaved by pairs of k on their way to shared memory. That
// is done once for a workgroup, where each of its waves would transpose the same elements.
template <class Shape>
struct PairReader : Shape {
  using Unit = typename Shape::Unit;
  using Run = typename Shape::Run;
  using Tile = PairTile<typename Shape::T, Shape::tile_rows, Shape::tile_k>;
  static_assert(Unit::groups == 1);

  static CK_INLINE void read(arch::Shared tile, int first_row, int k, Run (&runs)[Shape::count]) {
    CK_UNROLL
    for (int fragment = 0; fragment < Shape::count; ++fragment) {
      const int row = first_row + Shape::place(fragment, Shape::row_of(arch::lane_index()));
      native_t<unsigned, Unit::run / 2> words;
      CK_UNROLL
      for (int i = 0; i < Unit::run / 2; ++i)
        words[i] = arch::load_shared<unsigned>(tile + Tile::word(k / 2 + i, row));
      runs[fragment] = bit_cast<Run>(words);
    }
  }
};

// The hardware loads two fragments at once, as four blocks, and transposes them if need be.
template <class Shape, bool AlongK>
struct BlockReader : Shape {
  using Run = typename Shape::Run;
  using Tile = ChunkTile<typename Shape::T, Shape::tile_rows, Shape::tile_k, AlongK>;

  static CK_INLINE void read(arch::Shared tile, int first_row, int k, Run (&runs)[Shape::count]) {
    // The blocks come in the order in which the instruction wants its registers.
    constexpr int fragment_bit = Shape::is_a ? 1 : 2, half_bit = 3 - fragment_bit;
    const int lane = arch::lane_index(), line = lane % 8, block = lane / 8;
    const int row = first_row + block / fragment_bit % 2 * 8;
    const int half = block / half_bit % 2 * Shape::chunk_length;
    CK_UNROLL
    for (int fragment = 0; fragment < Shape::count; fragment += 2) {
      const int offset = AlongK ? Tile::offset(row + line, k + half, fragment * 8)
                                : Tile::offset(half + line, row + fragment * 8, k);
      const auto words = Shape::Unit::template load_blocks<AlongK>(tile + offset);
      runs[fragment] = bit_cast<Run>(Vector<unsigned, 2>{words[0], words[half_bit]});
      runs[fragment + 1] = bit_cast<Run>(Vector<unsigned, 2>{words[fragment_bit], words[3]});
    }
  }
};

template <class Unit, bool AlongK>
concept LoadsBlocks = Unit::loads_blocks(AlongK);

template <class Shape, bool AlongK>
using FragmentReader =
    conditional_t<LoadsBlocks<typename Shape::Unit, AlongK>, BlockReader<Shape, AlongK>,
                  conditional_t<AlongK, RunReader<Shape>, TransposingReader<Shape>>>;

}  // namespace ck::tile
