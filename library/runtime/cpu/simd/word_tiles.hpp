// The register tiles whose elements are words: two bf16, or four int8, that are neighbours along k.
#pragma once

#include "dot_instructions.hpp"
#include "in_place_tiles.hpp"
#include "window_tile.hpp"

namespace ck::cpu {
namespace {

CK_INLINE Words broadcast_word(const float* word) {
  return Words(native_t<unsigned, 16>{} + load_bytes<unsigned>(word));
}

struct Bf16Pairs : RealTerms<float, 16> {
  using Result = dtype::bf16;
  static constexpr int turn_cost = 12;
  static CK_INLINE void add(Words& sum, const float* a, Words b) {
    add_bf16_pairs(sum, b, broadcast_word(a));
  }
#ifdef __AVX512F__
  static CK_INLINE void store_row(Result* to, Words low, Words high, int count) {
    // The instruction rounds as `store` does, but for NaNs and subnormals.
    constexpr int unusual = 0xa1;
    if (!_kortestz_mask16_u8(_mm512_fpclass_ps_mask(low, unusual),
                             _mm512_fpclass_ps_mask(high, unusual)))
      return store_unusual(to, low, high, count);
    const Words both = rounded_to_bf16(low, high);
    const unsigned mask = ~0u >> (32 - count);
    // A store waits for each line of the cache that it spans, even with its mask off there.
    if (count <= 8) return _mm_mask_storeu_epi16(to, mask, load_bytes<__m128i>(&both));
    _mm512_mask_storeu_epi16(to, mask, __m512i(both));
  }
  [[gnu::noinline, gnu::cold]] static void store_unusual(Result* to, Words low, Words high,
                                                         int count) {
    RealTerms::store_row(to, low, high, count);
  }
#endif
};

// One factor must be unsigned. So b gets 128 added, and each sum starts at -128 times its row of a.
struct Int8Quads {
  using Integers = native_t<unsigned, 16>;
  static constexpr int depth_step = 16, turn_cost = 12;
  static constexpr bool integers = true;
  static constexpr unsigned offsets = 0x80808080;

  static CK_INLINE float start(const float* a, index_t depth) {
    Words sums = {};
    for (index_t k = 0; k < depth; k += depth_step) {
      add_byte_quads(sums, Words(Integers{} + offsets), load_bytes<Words>(a + k));
    }
    return bit_cast<float>(-sum_of_lanes<unsigned, 16>(Integers(sums)));
  }
  static CK_INLINE Words first(const float* start) { return broadcast_word(start); }
  static CK_INLINE Words factor(Words b) { return Words(Integers(b) ^ offsets); }
  static CK_INLINE void add(Words& sum, const float* a, Words b) {
    add_byte_quads(sum, b, broadcast_word(a));
  }
  static CK_INLINE Words total(Words x, Words y) { return Words(Integers(x) + Integers(y)); }
};

// Two by two squares of sums, in AMX's registers.
template <bool Integers>
class SquareTile {
  static constexpr int side = 16, block_columns = 64, block_depth = 512;
  static constexpr int b_stride = block_columns + side;

 public:
  static constexpr Blocking blocking{.row_step = 2 * side,
                                     .column_step = 2 * side,
                                     .depth_step = side,
                                     .rows = 96,
                                     .columns = block_columns,
                                     .depth = block_depth,
                                     .a_stride = block_depth + side,
                                     .b_column_stride = 1,
                                     .b_depth_stride = b_stride,
                                     .b_elements = block_depth * b_stride,
                                     .integers = Integers,
                                     .turn_cost = 128,
                                     .in_place_columns = 128};

  static void run(const PackedProduct<float>& block) {
    Squares squares;
    for (index_t column = 0; column < block.columns; column += 2 * side) {
      for (index_t row = 0; row < block.rows; row += 2 * side) {
        tile(squares, block, row, column);
      }
    }
  }

 private:
  static CK_INLINE void tile(Squares& squares, const PackedProduct<float> block, index_t row,
                             index_t column) {
    const offset_t a_stride = block.a_stride, c_stride = block.c_stride;
    const float *a = block.a + row * a_stride, *b = block.b + column;
    // The two tiles of these rows each fetch half of the next block's.
    const offset_t ahead = (block.rows + column / 2) * a_stride;
    float* const c = block.c + row * c_stride + column;
    float* const below = c + side * c_stride;
    if (block.add) {
      squares.load<0>(c, c_stride), squares.load<1>(c + side, c_stride);
      squares.load<2>(below, c_stride), squares.load<3>(below + side, c_stride);
    } else {
      squares.clear<0>(), squares.clear<1>(), squares.clear<2>(), squares.clear<3>();
    }
    for (index_t k = 0; k < block.depth; k += side, a += side, b += side * b_stride) {
      squares.stream<4>(a, a_stride), squares.load<6>(b, b_stride);
      squares.multiply<Integers, 0, 4, 6>();
      for (int i = 0; block.a_continues && i < side; ++i)
        __builtin_prefetch(a + ahead + i * a_stride, 0, 2);
      squares.load<7>(b + side, b_stride);
      squares.multiply<Integers, 1, 4, 7>();
      squares.stream<5>(a + side * a_stride, a_stride);
      squares.multiply<Integers, 2, 5, 6>();
      squares.multiply<Integers, 3, 5, 7>();
    }
    squares.store<0>(c, c_stride), squares.store<1>(c + side, c_stride);
    squares.store<2>(below, c_stride), squares.store<3>(below + side, c_stride);
  }
};

// Makes a row of words of each two or four rows of elements.
template <class Element>
void interleave(const Block<const void>& from, const Block<float>& to, index_t rows,
                index_t columns) {
  constexpr int per_word = sizeof(float) / sizeof(Element);
  const offset_t stride = from.row_stride;
  for (index_t row = 0; row < rows; ++row) {
    const Element* lines = static_cast<const Element*>(from.data) + row * per_word * stride;
    float* const words = part_from(to, row, 0).data;
    for (index_t first = 0; first < columns; first += 16) {
      native_t<unsigned, 16> word = {};
      CK_UNROLL_FULLY
      for (int nth = 0; nth < per_word; ++nth) {
        word |= load<unsigned, 16>(lines + nth * stride + first) << 8 * sizeof(Element) * nth;
      }
      store_bytes(words + first, word);
    }
  }
}

template <class Tile, class Element>
constexpr WordLoops word_loops{{Tile::blocking, Tile::run}, interleave<Element>};

constexpr Loops with_word_tiles(Loops loops) {
  loops.in_place.bf16_pairs = LineTile<16, Bf16Pairs>::run;
  loops.bf16_pairs =
      word_loops<OuterProductTile<float, 16, WideShape<12>, Bf16Pairs>, unsigned short>;
  loops.int8_quads =
      word_loops<OuterProductTile<float, 16, WideShape<12>, Int8Quads>, unsigned char>;
  loops.bf16_squares = word_loops<SquareTile<false>, unsigned short>;
  loops.int8_squares = word_loops<SquareTile<true>, unsigned char>;
  loops.sum_bf16_windows = WindowTile<16, Bf16Pairs>::run;
  return loops;
}

}  // namespace
}  // namespace ck::cpu
