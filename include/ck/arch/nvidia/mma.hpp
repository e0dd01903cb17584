// The mma family: the warp-wide matrix instructions of sm_80 and later.
#pragma once

#include "ck/arch/matrix_unit.hpp"

namespace ck::arch {

// Fragments are 8 x 8, with four lanes to a row. An instruction of 16 rows takes two of them.
template <class T>
struct QuadLayout {
  using Operand = T;
  using Sum = accumulator_t<T>;
  static constexpr int rows = 8, columns = 8, groups = 4;
  static constexpr int results = 2;
  using Result = Vector<Sum, 2>;

  static CK_INLINE int a_row(int lane) { return lane / 4; }
  static CK_INLINE int b_column(int lane) { return lane / 4; }
  static CK_INLINE int group(int lane) { return lane % 4; }
  static CK_INLINE int result_row(int lane, int) { return lane / 4; }
  static CK_INLINE int result_column(int lane, int element) { return lane % 4 * 2 + element; }
};

template <class T>
struct MatrixUnit<family::mma, T> : QuadLayout<T> {
  using Result = typename QuadLayout<T>::Result;
  using Words = Vector<unsigned, 2>;
  static constexpr int run = sizeof(Words) / sizeof(T), run_span = run / 2;

  // Whether load_blocks can fetch an operand: its transposing form moves 16-bit elements.
  static constexpr bool loads_blocks(bool along_k) { return along_k || sizeof(T) == 2; }

  // Four blocks of 8 lines of one chunk. Lane l gives the address of line l % 8 of block l / 8.
  template <bool AlongK>
  static CK_INLINE Vector<unsigned, 4> load_blocks(Shared line) {
    Vector<unsigned, 4> x;
#define CK_LOAD_BLOCKS(form)                                                           \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])                        \
               : "r"(shared_address(line)))
    if constexpr (AlongK) CK_LOAD_BLOCKS("");
    if constexpr (!AlongK) CK_LOAD_BLOCKS(".trans");
#undef CK_LOAD_BLOCKS
    return x;
  }

  template <class Run, int M, int N>
  static CK_INLINE void multiply(const Run (&a)[M], const Run (&b)[N], Result (&c)[M][N]) {
    CK_UNROLL
    for (int index = 0; index < M / 2 * N; ++index) {
      const int i = index / N * 2, j = index % N;
      multiply_pair(bit_cast<Words>(a[i]), bit_cast<Words>(a[i + 1]), bit_cast<Words>(b[j]),
                    c[i][j], c[i + 1][j]);
    }
  }

 private:
  static CK_INLINE void multiply_pair(Words top, Words bottom, Words b, Result& upper,
                                      Result& lower) {
#define CK_MMA(type, shape, types, sum)                                     \
  if constexpr (is_same<T, dtype::type>)                                    \
  asm volatile("mma.sync.aligned." shape ".row.col." types                  \
               " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"     \
               : sum(upper[0]), sum(upper[1]), sum(lower[0]), sum(lower[1]) \
               : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(b[0]), "r"(b[1]))
    CK_MMA(fp16, "m16n8k16", "f32.f16.f16.f32", "+f");
    CK_MMA(bf16, "m16n8k16", "f32.bf16.bf16.f32", "+f");
    CK_MMA(int8, "m16n8k32", "s32.s8.s8.s32", "+r");
    CK_MMA(fp8, "m16n8k32", "f32.e4m3.e4m3.f32", "+f");
    CK_MMA(bf8, "m16n8k32", "f32.e5m2.e5m2.f32", "+f");
#undef CK_MMA
  }
};

template <class T>
struct ChainedUnit<family::mma, T> : MatrixUnit<family::mma, T> {
  static constexpr int row_lanes = 4, row_lane_step = 1;

  static CK_INLINE constexpr int column_at(int k) { return k; }

  static CK_INLINE unsigned rounded(Vector<float, 2> pair) {
    unsigned word;
    if constexpr (is_same<T, dtype::fp16>) {
      asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(pair[0]), "f"(pair[1]));
    } else {
      asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(pair[0]), "f"(pair[1]));
    }
    return word;
  }

  static CK_INLINE Packed<T, 4> as_operand(const Vector<float, 2>* c, int step) {
    return bit_cast<Packed<T, 4>>(
        Vector<unsigned, 2>{rounded(c[2 * step]), rounded(c[2 * step + 1])});
  }
};

template <>
struct MatrixUnit<family::mma, double> : QuadLayout<double> {
  static constexpr int run = 2, run_span = 2;

  template <class Run, int M, int N>
  static CK_INLINE void multiply(const Run (&a)[M], const Run (&b)[N], Result (&c)[M][N]) {
    multiply_parts<double>(a, b, c, [](double x, double y, Result sum) CK_ALWAYS_INLINE {
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                   : "+d"(sum[0]), "+d"(sum[1])
                   : "d"(x), "d"(y));
      return sum;
    });
  }
};

}  // namespace ck::arch
