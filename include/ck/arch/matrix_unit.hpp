// How one wave multiplies small matrices: the trait that each architecture specialises.
//
// A fragment of A is `rows` rows, and one of B is `columns` columns, by one step of k. The lanes
// form `groups` groups that share out the step, and each lane holds a run of its row's elements. A
// sum does not depend on the order of k, so a trait is free to deal k out in whole chunks as long
// as it does so alike for A and B. A trait has:
//
//   Operand, Sum                    the type in shared memory, and the accumulator
//   rows, columns, groups, run      as above
//   run_span                        how many of a run's elements are neighbours in k
//   Result, results                 one lane's part of a rows x columns product
//   a_row, b_column, group          what a lane holds of A and B
//   result_row, result_column       and of the product
//   multiply(a[], b[], c[][])       c[i][j] += a[i] b[j]
#pragma once

#include "ck/arch/device.hpp"
#include "ck/core/tags.hpp"

namespace ck::arch {

template <class Family, class T>
struct MatrixUnit;

// The same unit, arranged so that a product can be the A of the next without leaving its registers.
// All of a lane's results lie in one row, which is also its row of A. It adds:
//
//   row_lanes, row_lane_step        how many lanes share a row, and how far apart they are
//   as_operand(c[], step)           a lane's run of A for one step of k, from a row of fragments
//   column_at(k)                    the column of those that becomes term k; it permutes k's bits
template <class Family, class T>
struct ChainedUnit;

// Multiplies runs that take several instructions, each of one `Part`. The part is the outer loop,
// so that an instruction never waits for the one before it.
template <class Part, class Run, class Result, int M, int N, class Instruction>
CK_INLINE void multiply_parts(const Run (&a)[M], const Run (&b)[N], Result (&c)[M][N],
                              Instruction instruction) {
  constexpr int parts = sizeof(Run) / sizeof(Part);
  Vector<Part, parts> a_parts[M], b_parts[N];
  CK_UNROLL
  for (int i = 0; i < M; ++i) a_parts[i] = bit_cast<Vector<Part, parts>>(a[i]);
  CK_UNROLL
  for (int j = 0; j < N; ++j) b_parts[j] = bit_cast<Vector<Part, parts>>(b[j]);
  CK_UNROLL
  for (int index = 0; index < parts * M * N; ++index) {
    const int part = index / (M * N), i = index / N % M, j = index % N;
    c[i][j] = instruction(a_parts[i].elements[part], b_parts[j].elements[part], c[i][j]);
  }
}

// With no matrix unit, a lane owns one element of a fragment. Operands are widened once, on their
// way to shared memory.
template <class T>
struct MatrixUnit<family::dl, T> {
  using Operand = accumulator_t<T>;
  using Sum = Operand;
  static constexpr int rows = 8, columns = wave_size / rows, groups = 1;
  static constexpr int run = chunk_bytes / sizeof(Operand), run_span = run;
  static constexpr int results = 1;
  using Result = Vector<Sum, 1>;

  static CK_INLINE int a_row(int lane) { return lane / columns; }
  static CK_INLINE int b_column(int lane) { return lane % columns; }
  static CK_INLINE int group(int) { return 0; }
  static CK_INLINE int result_row(int lane, int) { return a_row(lane); }
  static CK_INLINE int result_column(int lane, int) { return b_column(lane); }

  template <class Run, int M, int N>
  static CK_INLINE void multiply(const Run (&a)[M], const Run (&b)[N], Result (&c)[M][N]) {
    multiply_parts<Sum>(a, b, c, [](Sum x, Sum y, Result sum) CK_ALWAYS_INLINE -> Result {
      if constexpr (is_integer<T>) {
        // Operands of 24 bits reach the full-rate multiplier.
        return {Sum(unsigned(sum[0]) + unsigned((x << 8 >> 8) * (y << 8 >> 8)))};
      } else {
        return {multiply_add(x, y, sum[0])};
      }
    });
  }
};

template <class T>
struct ChainedUnit<family::dl, T> : MatrixUnit<family::dl, T> {
  using Base = MatrixUnit<family::dl, T>;
  static constexpr int row_lanes = Base::columns, row_lane_step = 1;

  static CK_INLINE constexpr int column_at(int k) { return k; }

  // `step` need not be a constant.
  template <int N>
  static CK_INLINE auto as_operand(const typename Base::Result (&c)[N], int step) {
    const unsigned k = step * Base::run;
    float own = c[0][0];
    CK_UNROLL
    for (int j = 1; j < N; ++j) own = k / row_lanes == j ? c[j][0] : own;
    const int first_lane = lane_index() / row_lanes * row_lanes + k % row_lanes;
    Packed<float, Base::run> terms;
    CK_UNROLL
    for (int i = 0; i < Base::run; ++i) terms[i] = shuffle(bit_cast<unsigned>(own), first_lane + i);
    return terms;
  }
};

}  // namespace ck::arch
