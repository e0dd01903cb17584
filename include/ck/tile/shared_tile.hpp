// One operand's tile in shared memory.
#pragma once

#include "ck/arch/memory.hpp"

namespace ck::tile {

// Shared memory serves this many bytes at once, if they lie in different banks.
inline constexpr int bank_row_bytes = 128;

// A tile keeps the contiguous axis that it has in global memory, so chunks are copied whole. It is
// `lines` lines of `line_length` elements, cut into panels that are one bank row wide. To spread a
// wave's reads over the banks, the chunks of a line are permuted by an exclusive or with
// (line / Period % Count) * Step.
template <class T, int Rows, int K, bool AlongK, int Period, int Count, int Step>
struct SharedTile {
  using Element = T;
  static constexpr int interleaved = 1;
  static constexpr bool along_k = AlongK;
  static constexpr int rows = Rows, bytes = Rows * K * sizeof(T);
  static constexpr int lines = AlongK ? Rows : K, line_length = AlongK ? K : Rows;
  static constexpr int line_bytes = min<int>(line_length * sizeof(T), bank_row_bytes);
  static constexpr int panel_bytes = lines * line_bytes;
  static constexpr int chunk_length = chunk_bytes / sizeof(T);
  static constexpr int swizzle_period = Period * Count;
  static_assert(Step == 0 || Period * line_bytes % bank_row_bytes == 0,
                "lines that share a bank row must share its permutation");

  // The byte offset of an element of line `line + further`. The caller knows that `further`, a
  // constant, does not change the permutation, and so saves a register for each address.
  static CK_INLINE int offset(unsigned line, unsigned element, int further = 0) {
    const unsigned byte = element * sizeof(T);
    const unsigned swizzle = line / Period % Count * Step * chunk_bytes % bank_row_bytes;
    const unsigned within = further * line_bytes % bank_row_bytes;
    return byte / line_bytes * panel_bytes + (further * line_bytes - within) +
           ((line * line_bytes + byte % line_bytes + within) ^ swizzle);
  }
};

// For readers that take one chunk from each of eight lines in a row. With lines of 128 bytes, this
// is also the layout that wgmma reads and the tensor copy engine writes.
template <class T, int Rows, int K, bool AlongK,
          int LineBytes = min<int>((AlongK ? K : Rows) * sizeof(T), bank_row_bytes)>
using ChunkTile =
    SharedTile<T, Rows, K, AlongK, bank_row_bytes / LineBytes, LineBytes / chunk_bytes, 1>;

// For 16-bit elements whose rows are contiguous: the lines of two neighbouring k are interleaved,
// so that a word holds what a matrix unit wants in one register.
template <class T, int Rows, int K>
struct PairTile {
  using Element = T;
  static constexpr int interleaved = 2;
  static constexpr bool along_k = false;
  static constexpr int rows = Rows, lines = K, line_length = Rows, bytes = Rows * K * sizeof(T);
  static constexpr int pair_bytes = 2 * sizeof(T);

  // Eight threads store every other chunk of two bank rows. So the second swaps its chunks by twos.
  static CK_INLINE int word(unsigned pair, unsigned row) {
    const unsigned byte = row * pair_bytes;
    return pair * Rows * pair_bytes + (byte ^ byte / bank_row_bytes % 2 * chunk_bytes);
  }
};

}  // namespace ck::tile
