// Copies between strided blocks, converting the elements. All packing comes down to these.
#pragma once

#include "../loops.hpp"
#include "ck/cpu/kernel.hpp"
#include "registers.hpp"

namespace ck::cpu {
namespace {

template <class From, class To>
struct Copy {
  Block<const From> from;
  Block<To> to;
  index_t rows, columns;

  CK_INLINE Copy turned() const { return {transposed(from), transposed(to), columns, rows}; }

  // Turns the block so that the columns run along the destination's faster axis.
  CK_INLINE Copy oriented() const {
    const bool turn = magnitude(to.row_stride) < magnitude(to.column_stride);
    return (rows > 1 && (columns == 1 || turn) ? turned() : *this).joined();
  }

  // Rows that follow each other on both sides are one.
  CK_INLINE Copy joined() const {
    const bool dense = from.row_stride == columns * from.column_stride &&
                       to.row_stride == columns * to.column_stride;
    return dense && offset_t(rows) * columns < 1 << 30 ? Copy{from, to, 1, rows * columns} : *this;
  }

  CK_INLINE const From* source(index_t row, index_t column) const {
    return part_from(from, row, column).data;
  }
  CK_INLINE To* target(index_t row, index_t column) const {
    return part_from(to, row, column).data;
  }
};

// AVX-512 copies only whole vectors of its own. AVX2 does the rest as well, and is in every wheel.
#ifdef __AVX512F__
constexpr bool borrows = true;
#else
constexpr bool borrows = false;
#endif

// Covers [0, count) with steps of N, for count >= N. The last one overlaps, so there is no tail.
template <int N, class Step>
CK_INLINE void cover(index_t count, Step step) {
  for (index_t first = 0; first < count - N; first += N) step(first);
  step(count - N);
}

// Calls body(Number<N>) for the widest vector that `count` elements fill. False if none does.
template <class Real, int N, int LeastBytes = 16, class Body>
CK_INLINE bool with_widest(index_t count, Body body) {
  if constexpr (N * sizeof(Real) < LeastBytes) {
    return false;
  } else {
    if (count < N) return with_widest<Real, N / 2, LeastBytes>(count, body);
    body(Number<N>{});
    return true;
  }
}

// Calls step(Number<N>, source, target) for vectors along the rows, whose target is contiguous.
template <class Real, int Lanes, int LeastBytes = 16, class From, class To, class Step>
CK_INLINE bool along_rows(const Copy<From, To> copy, Step step) {
  return with_widest<Real, Lanes, borrows ? 64 : LeastBytes>(
      copy.columns, [&](auto n) CK_ALWAYS_INLINE {
        for (index_t row = 0; row < copy.rows; ++row) {
          const From* source = copy.source(row, 0);
          To* target = copy.target(row, 0);
          cover<n.value>(copy.columns, [&](index_t column) CK_ALWAYS_INLINE {
            step(n, source + column * copy.from.column_stride, target + column);
          });
        }
      });
}

// For a source that is contiguous down the columns. Squares stop at 32 bytes a side, which is as
// much as 16 registers hold.
template <int Lanes, class T, class Real>
CK_INLINE bool read_transposed(const Copy<T, Real> copy) {
  constexpr int widest = min<int>(Lanes, 32 / sizeof(Real));
  return with_widest<Real, widest>(min(copy.rows, copy.columns), [&](auto n) CK_ALWAYS_INLINE {
    constexpr int side = n.value;
    cover<side>(copy.columns, [&](index_t column) CK_ALWAYS_INLINE {
      for (index_t next = 0; next < copy.rows; next += side) {
        const index_t row = min(next, copy.rows - side);
        native_t<Real, side> square[side];
        CK_UNROLL_FULLY
        for (int i = 0; i < side; ++i) square[i] = load<Real, side>(copy.source(row, column + i));
        transpose(square);
        CK_UNROLL_FULLY
        for (int i = 0; i < side; ++i) store<side>(copy.target(row + i, column), square[i]);
      }
    });
  });
}

template <int Lanes, class T, class Real>
CK_INLINE bool read_vectors(const Copy<T, Real> copy) {
  const offset_t stride = copy.from.column_stride;
  if (stride == 1) {
    // The hardware does not foresee short rows that lie far apart.
    const offset_t ahead = 8 * copy.from.row_stride;
    return along_rows<Real, Lanes>(copy, [=](auto n, const T* from, Real* to) CK_ALWAYS_INLINE {
      __builtin_prefetch(from + ahead);
      store<n.value>(to, load<Real, n.value>(from));
    });
  }
  // Without an instruction, each conversion of fp16 takes much code.
  if (is_same<T, dtype::fp16> && !has_conversion<T, Lanes>) return false;
  if (stride == 0) {
    return along_rows<Real, Lanes>(copy, [](auto n, const T* from, Real* to) CK_ALWAYS_INLINE {
      store<n.value>(to, to_real<Real>(*from) - native_t<Real, n.value>{});  // keeps a zero's sign
    });
  }
  if constexpr (!borrows) {
    if (copy.from.row_stride == 1 && read_transposed<Lanes>(copy)) return true;
  }
  return stride == 2 &&
         along_rows<Real, Lanes>(copy, [](auto n, const T* from, Real* to) CK_ALWAYS_INLINE {
           store<n.value>(to, load_alternate<Real, n.value>(from));
         });
}

// What masks do better than AVX2: rows that fill no vector, and writing every second element, as a
// phase of a strided convolution does. False for any other copy.
template <class From, class To>
CK_INLINE bool copy_masked([[maybe_unused]] const Copy<From, To> copy) {
#ifdef __AVX512F__
  if (copy.from.column_stride != 1) return false;
  if constexpr (sizeof(From) > 1) {
    if (copy.to.column_stride == 1 && copy.columns < 16) {
      for (index_t row = 0; row < copy.rows; ++row) {
        const From* const source = copy.source(row, 0);
        __builtin_prefetch(copy.source(row + 192, 0));  // two blocks ahead
        if constexpr (sizeof(From) + sizeof(To) == 4) {
          const __mmask16 mask = (1u << copy.columns) - 1;
          _mm256_mask_storeu_epi16(copy.target(row, 0), mask,
                                   _mm256_maskz_loadu_epi16(mask, source));
        } else {
          store_first(copy.target(row, 0), load_first(source, copy.columns), copy.columns);
        }
      }
      return true;
    }
  }
  if constexpr (is_same<From, float>) {
    if (copy.to.column_stride != 2) return false;
    constexpr int run = 32 / sizeof(To);
    for (index_t row = 0; row < copy.rows; ++row) {
      for (index_t column = 0; column < copy.columns; column += run) {
        // The hardware does not foresee lines with gaps between them.
        __builtin_prefetch(copy.target(row, column + 16 * run), 1);
        store_alternate(copy.target(row, column), copy.source(row, column),
                        min(copy.columns - column, run));
      }
    }
    return true;
  }
#endif
  return false;
}

template <class From, class To, class Convert>
CK_INLINE void copy_each(Copy<From, To> copy, Convert convert) {
  // An inner loop over the three channels of an image would be mostly overhead, and one that
  // crosses pages would mostly wait.
  const offset_t down = magnitude(copy.from.row_stride) + magnitude(copy.to.row_stride);
  const offset_t along = magnitude(copy.from.column_stride) + magnitude(copy.to.column_stride);
  if ((copy.columns < 4 && copy.rows > copy.columns) || (copy.rows >= 8 && along > 4 * down))
    copy = copy.turned();
  for (index_t row = 0; row < copy.rows; ++row) {
    for (index_t i = 0; i < copy.columns; ++i) *copy.target(row, i) = convert(*copy.source(row, i));
  }
}

template <class T, class Real, int Lanes>
void read_block(const Block<const void>& from, const Block<Real>& to, index_t rows,
                index_t columns) {
  const auto copy = Copy<T, Real>{block_cast<const T>(from), to, rows, columns}.oriented();
  // The 8-bit floats are looked up one by one anyway.
  if constexpr (sizeof(T) > 1 || is_integer<T>) {
    if (copy.to.column_stride == 1 && read_vectors<Lanes>(copy)) return;
  }
  if (copy_masked(copy)) return;
  if constexpr (borrows)
    return avx2::loops.floats.routines.read[int(storage_of<T>())](from, to, rows, columns);
  else
    copy_each(copy, [](T value) CK_ALWAYS_INLINE { return to_real<Real>(value); });
}

template <class T, class Real, int Lanes>
void write_block(const Block<const Real>& from, const Block<void>& to, index_t rows,
                 index_t columns) {
  if constexpr (is_same<T, Real>) {
    read_block<Real, Real, Lanes>(block_cast<const void>(from), block_cast<Real>(to), rows,
                                  columns);
  } else {
    const auto copy = Copy<Real, T>{from, block_cast<T>(to), rows, columns}.oriented();
    if constexpr (has_conversion<T, Lanes> || is_same<T, dtype::bf16>) {
      const auto step = [](auto n, const Real* source, T* target) CK_ALWAYS_INLINE {
        store<n.value>(target, load<Real, n.value>(source));
      };
      const bool contiguous = copy.from.column_stride == 1 && copy.to.column_stride == 1;
      if (contiguous && along_rows<Real, Lanes>(copy, step)) return;
    }
    if (copy_masked(copy)) return;
    if constexpr (borrows)
      return avx2::loops.floats.routines.write[int(storage_of<T>())](from, to, rows, columns);
    else
      copy_each(copy, [](Real value) CK_ALWAYS_INLINE { return convert<T>(value); });
  }
}

// For an unsigned type as wide as the elements.
template <class Bits, int Bytes>
void move_block(const Block<const void>& from, const Block<void>& to, index_t rows,
                index_t columns) {
  constexpr int lanes = Bytes / sizeof(Bits);
  const auto copy =
      Copy<Bits, Bits>{block_cast<const Bits>(from), block_cast<Bits>(to), rows, columns}
          .oriented();
  const offset_t stride = copy.from.column_stride, ahead = 8 * copy.from.row_stride;
  const auto step = [=](auto n, const Bits* source, Bits* target) CK_ALWAYS_INLINE {
    __builtin_prefetch(source + ahead);
    store<n.value>(target,
                   stride ? load<Bits, n.value>(source) : native_t<Bits, n.value>{} + *source);
  };
  if (copy.to.column_stride == 1) {
    if ((stride == 0 || stride == 1) && along_rows<Bits, lanes, 4>(copy, step)) return;
    if constexpr (sizeof(Bits) == 2) {
      const auto alternate = [](auto n, const Bits* source, Bits* target) CK_ALWAYS_INLINE {
        store<n.value>(target, load_alternate<Bits, n.value>(source));
      };
      if (stride == 2 && along_rows<Bits, lanes>(copy, alternate)) return;
    }
  }
  if (copy_masked(copy)) return;
  if constexpr (borrows)
    return avx2::loops.blocks.move[sizeof(Bits) - 1](from, to, rows, columns);
  else
    copy_each(copy, [](Bits value) CK_ALWAYS_INLINE { return value; });
}

template <class Real, int Lanes>
void clear_block(const Block<Real>& to, index_t rows, index_t columns) {
  const Real zero = 0;
  read_block<Real, Real, Lanes>({&zero, 0, 0}, to, rows, columns);
}

}  // namespace
}  // namespace ck::cpu
