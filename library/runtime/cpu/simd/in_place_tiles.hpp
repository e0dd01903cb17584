// The register tiles that read b where it lies. As in tiles.hpp, no way of cutting the result
// changes a bit of it.
#pragma once

#include "../loops.hpp"
#include "blocks.hpp"
#include "tiles.hpp"

namespace ck::cpu {
namespace {

// Each element of b is read once, so memory sets the pace.
template <class T, int Lanes>
class ThinTile {
  using V = native_t<float, Lanes>;
  static constexpr int most = ThinProduct::max_rows;

 public:
  static void along_k(const ThinProduct& product) {
    product.rows == 1 ? dots<1, 4>(product) : dots<most, Lanes / most>(product);
  }

  static void along_n(const ThinProduct& product) {
    const T* b = static_cast<const T*>(product.b);
    __builtin_memset(product.c, 0, sizeof(float) * product.rows * product.columns);
    index_t k = 0;
    for (; k + 8 <= product.depth; k += 8) add_lines<8>(product, b, k);
    for (; k < product.depth; ++k) add_lines<1>(product, b, k);
  }

 private:
  template <int Rows, int Columns>
  static CK_INLINE void dots(const ThinProduct product) {
    const offset_t ahead = Columns * product.b_stride;
    for (index_t column = 0; column < product.columns; column += Columns) {
      const T* lines[Columns];
      CK_UNROLL_FULLY
      for (int j = 0; j < Columns; ++j) {
        const offset_t line = min(column + j, product.columns - 1);
        lines[j] = static_cast<const T*>(product.b) + line * product.b_stride;
      }
      V sums[Rows * Columns];
      CK_UNROLL_FULLY
      for (V& sum : sums) sum = V{};
      index_t k = 0;
      for (; k + Lanes <= product.depth; k += Lanes) {
        CK_UNROLL_FULLY
        for (int j = 0; j < Columns; ++j) {
          __builtin_prefetch(lines[j] + k + ahead);
          const V part = load<float, Lanes>(lines[j] + k);
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i) {
            sums[i * Columns + j] += load<float, Lanes>(product.a + i * product.depth + k) * part;
          }
        }
      }
      sum_each<Lanes, Rows * Columns>(sums);
      constexpr int apart = Lanes / (Rows * Columns);
      float totals[Lanes];
      store<Lanes>(totals, sums[0]);
      if (k == product.depth && column + Columns <= product.columns) {
        CK_UNROLL_FULLY
        for (int i = 0; i < Rows * Columns; ++i)
          product.c[i / Columns * product.columns + column + i % Columns] = totals[i * apart];
        continue;
      }
      _Pragma("GCC unroll 1") for (int i = 0; i < Rows * Columns; ++i) {
        const index_t row = i / Columns, line = min(column + i % Columns, product.columns - 1);
        const float* a = product.a + row * product.depth;
        const T* b = static_cast<const T*>(product.b) + line * product.b_stride;
        product.c[row * product.columns + line] =
            rest(totals[i * apart], a + k, b + k, product.depth - k);
      }
    }
  }

  static CK_INLINE float rest(float sum, const float* a, const T* b, index_t count) {
    for (index_t k = 0; k < count % Lanes; ++k) sum += a[k] * to_real<float>(b[k]);
    return sum;
  }

  template <int Lines>
  static CK_INLINE void add_lines(const ThinProduct product, const T* b, index_t k) {
    b += k * product.b_stride;
    for (index_t row = 0; row < product.rows; ++row) {
      const float* a = product.a + row * product.depth + k;
      float* c = product.c + row * product.columns;
      index_t column = 0;
      for (; column + Lanes <= product.columns; column += Lanes) {
        V sum = {};
        CK_UNROLL_FULLY
        for (int i = 0; i < Lines; ++i) {
          __builtin_prefetch(b + (Lines + i) * product.b_stride + column);
          sum += a[i] * load<float, Lanes>(b + i * product.b_stride + column);
        }
        store<Lanes>(c + column, load<float, Lanes>(c + column) + sum);
      }
      for (const index_t end = column + product.columns % Lanes; column < end; ++column) {
        float sum = 0;
        _Pragma("GCC unroll 1") for (int i = 0; i < Lines; ++i) {
          sum += a[i] * to_real<float>(b[i * product.b_stride + column]);
        }
        c[column] += sum;
      }
    }
  }
};

// The same for int8, as plain loops: compilers know the instructions for sums of 16-bit products.
struct ThinIntegers {
  static void along_k(const ThinProduct& product) {
    short a[ThinProduct::max_depth];
    const index_t depth = product.depth;
    for (index_t row = 0; row < product.rows; ++row) {
      for (index_t k = 0; k < depth; ++k) a[k] = short(product.a[row * depth + k]);
      for (index_t column = 0; column < product.columns; column += 4) {
        const signed char* b[4];
        CK_UNROLL_FULLY
        for (int j = 0; j < 4; ++j) b[j] = line(product, min(column + j, product.columns - 1));
        int sums[4] = {};
        for (index_t k = 0; k < depth; ++k) {
          CK_UNROLL_FULLY
          for (int j = 0; j < 4; ++j) sums[j] += a[k] * short(b[j][k]);
        }
        __builtin_memcpy(product.c + row * product.columns + column, sums,
                         sizeof(int) * min(product.columns - column, 4));
      }
    }
  }

  // Two products may not fit 16 bits, but the negative of their sum does.
  static void along_n(const ThinProduct& product) {
    const index_t columns = product.columns, last = product.depth - 1;
    __builtin_memset(product.c, 0, sizeof(int) * product.rows * columns);
    for (index_t k = 0; k <= last; k += 4) {
      for (index_t row = 0; row < product.rows; ++row) {
        const signed char* b[4];
        short a[4];
        CK_UNROLL_FULLY
        for (int j = 0; j < 4; ++j) {
          b[j] = line(product, min(k + j, last));
          a[j] = k + j <= last ? short(-product.a[row * product.depth + k + j]) : 0;
        }
        int* const c = reinterpret_cast<int*>(product.c) + row * columns;
        CK_INDEPENDENT
        for (index_t i = 0; i < columns; ++i) {
          c[i] -= short(a[0] * b[0][i] + a[1] * b[1][i]) + short(a[2] * b[2][i] + a[3] * b[3][i]);
        }
      }
    }
  }

 private:
  static CK_INLINE const signed char* line(const ThinProduct& product, index_t index) {
    return static_cast<const signed char*>(product.b) + index * product.b_stride;
  }
};

// The rows of a lie along the vectors, and b is read one word at a time.
template <int Lanes, class Terms = RealTerms<float, Lanes>>
class LineTile {
  using V = native_t<float, Lanes>;
  static constexpr index_t pass_depth = 256;  // longer sums would lose more

 public:
  static constexpr int lines = Lanes == 16 ? 12 : 6, panel_rows = 2 * Lanes;

  static void run(const LineProduct& product) {
    cover<lines>(product.lines, [&](index_t line) CK_ALWAYS_INLINE {
      for (index_t row = 0; row < product.rows; row += panel_rows) {
        for (index_t k = 0; k < product.depth; k += pass_depth) {
          (row + Lanes < product.rows ? tile<2> : tile<1>)(product, line, row, k);
        }
      }
    });
  }

 private:
  // Not inlined, so that the loop has the registers to itself.
  template <int Vectors>
  [[gnu::noinline]] static void tile(const LineProduct& product, index_t line, index_t row,
                                     index_t k) {
    const offset_t stride = product.b_stride;
    const float* a = product.a + offset_t(row) * product.depth + k * panel_rows;
    const float* b = product.b + line * stride + k;
    const float* next = product.b + (line + lines) * stride + k * lines;  // if there are no gaps
    V sums[lines * Vectors];
    CK_UNROLL_FULLY
    for (V& sum : sums) sum = V{};
    const float* const end = b + min(pass_depth, product.depth - k);
    for (; b != end; ++b, a += panel_rows, next += lines) {
      __builtin_prefetch(next, 0, 2);
      V parts[Vectors];
      CK_UNROLL_FULLY
      for (int j = 0; j < Vectors; ++j) parts[j] = load<float, Lanes>(a + j * Lanes);
      CK_UNROLL_FULLY
      for (int i = 0; i < lines * Vectors; ++i) {
        Terms::add(sums[i], b + i / Vectors * stride, parts[i % Vectors]);
      }
    }
    const offset_t c_stride = product.rows;
    float* const c = product.c + line * c_stride + row;
    CK_UNROLL_FULLY
    for (int i = 0; i < lines * Vectors; ++i) {
      float* to = c + i / Vectors * c_stride + i % Vectors * Lanes;
      store<Lanes>(to, k ? load<float, Lanes>(to) + sums[i] : sums[i]);
    }
  }
};

}  // namespace
}  // namespace ck::cpu
