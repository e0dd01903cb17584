// What AMD's 16 x 16 matrix instructions have in common.
#pragma once

#include "ck/arch/matrix_unit.hpp"

namespace ck::arch {

// `Instruction<T>` has the operand type Part and `run(a, b, c)`. Each 16 lanes hold every row of A
// and every column of B.
template <class T, template <class> class Instruction, int Groups, int RunBytes>
struct SquareUnit {
  using Operand = T;
  using Sum = accumulator_t<T>;
  static constexpr int rows = 16, columns = 16, groups = Groups;
  static constexpr int run = RunBytes / sizeof(T), run_span = run;
  static constexpr int results = rows * columns / wave_size;
  using Result = native_t<Sum, results>;

  static CK_INLINE int a_row(int lane) { return lane % 16; }
  static CK_INLINE int b_column(int lane) { return lane % 16; }
  static CK_INLINE int group(int lane) { return lane / 16 % groups; }
  static CK_INLINE int result_column(int lane, int) { return lane % 16; }

  template <class Run, int M, int N>
  static CK_INLINE void multiply(const Run (&a)[M], const Run (&b)[N], Result (&c)[M][N]) {
    using Part = typename Instruction<T>::Part;
    multiply_parts<Part>(a, b, c, [](Part x, Part y, Result sum) CK_ALWAYS_INLINE -> Result {
      return Instruction<T>::run(x, y, sum);
    });
  }
};

// A lane's results lie in one column, so this forms the transposed product.
template <class Unit, template <class> class Instruction>
struct TransposedUnit : Unit {
  using T = typename Unit::Operand;
  using Result = typename Unit::Result;
  static constexpr int row_lanes = wave_size / 16, row_lane_step = 16;

  static CK_INLINE int result_row(int lane, int) { return lane % 16; }
  static CK_INLINE int result_column(int lane, int element) {
    return Unit::result_row(lane, element);
  }

  template <class Run, int M, int N>
  static CK_INLINE void multiply(const Run (&a)[M], const Run (&b)[N], Result (&c)[M][N]) {
    using Part = typename Instruction<T>::Part;
    multiply_parts<Part>(a, b, c, [](Part x, Part y, Result sum) CK_ALWAYS_INLINE -> Result {
      return Instruction<T>::run(y, x, sum);
    });
  }

  // A lane's own next eight results.
  static CK_INLINE Packed<T, 8> as_operand(const Result* c, int step) {
    Packed<T, 8> terms;
    CK_UNROLL
    for (int i = 0; i < 8; ++i) {
      const int nth = step * 8 + i;
      terms[i] = convert<T>(c[nth / Unit::results][nth % Unit::results]).bits;
    }
    return terms;
  }
};

}  // namespace ck::arch
