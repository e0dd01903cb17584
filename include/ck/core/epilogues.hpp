// What happens to a finished sum c before it is stored. The CPU and the GPUs share these.
//
// `apply` gets c, d0 and d1 in their accumulator types, and its result is rounded once, to the
// output type. A D operand that is absent, or past `operands`, reads as zero.
#pragma once

#include "ck/core/arguments.hpp"
#include "ck/core/math.hpp"
#include "ck/core/types.hpp"

namespace ck::epilogue {

// An epilogue that reads `Operands` D tensors of the output's type.
template <int Operands>
struct Reads {
  static constexpr int operands = Operands;
  static constexpr bool brief = false;  // of so few instructions that a kernel may unroll it
  template <class Output>
  using d0_type = Output;
  template <class Output>
  using d1_type = Output;

  template <class T>
  static CK_INLINE T absent_d1(const EpilogueScalars&) {
    return T(0);
  }
};

// A sum of integers is exact, and then saturated.
template <class T, class... Others>
CK_INLINE T add(T first, Others... others) {
  if constexpr (is_integer<T>) {
    return T(max(-0x80000000ll, min(0x7fffffffll, ((long long)first + ... + others))));
  } else {
    return (first + ... + others);
  }
}

// As in BLAS, a factor of zero drops its term, even one that is NaN or infinite.
template <Real T>
CK_INLINE T term(double factor, T value) {
  return T(factor) * select(factor == 0, T(0), value);
}

// a + b, rounded once. The halves cannot overflow, and each is exact in fp32.
CK_INLINE float sum_as_float(int a, int b) {
  return float((a >> 16) + (b >> 16)) * 0x1p16f + float((a & 0xffff) + (b & 0xffff));
}

struct none : Reads<0> {
  static constexpr bool brief = true;

  template <class T>
  static CK_INLINE T apply(T c, T, T, const EpilogueScalars&) {
    return c;
  }
};

struct bias : Reads<1> {
  static constexpr bool brief = true;

  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars&) {
    return add(c, d0);
  }
};

struct bias_relu : Reads<1> {
  static constexpr bool brief = true;

  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars&) {
    return relu(add(c, d0));
  }
};

struct bias_gelu : Reads<1> {
  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars&) {
    return gelu_exact(c + d0);
  }
};

struct bias_fastgelu : Reads<1> {
  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars&) {
    return gelu(c + d0);
  }
};

struct bias_silu : Reads<1> {
  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars&) {
    return silu(c + d0);
  }
};

// For convolutions, where a run-time switch saves an instance of each tile.
struct bias_activation : Reads<1> {
  static constexpr bool brief = true;
  static CK_INLINE bool only_adds(const EpilogueScalars& scalars) { return !scalars.relu; }

  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars& scalars) {
    const T sum = add(c, d0);
    return select(scalars.relu != 0, relu(sum), sum);
  }
};

struct add_add : Reads<2> {
  template <class T>
  static CK_INLINE T apply(T c, T d0, T d1, const EpilogueScalars&) {
    return add(c, d0, d1);
  }
};

struct add_add_fastgelu : Reads<2> {
  template <class T>
  static CK_INLINE T apply(T c, T d0, T d1, const EpilogueScalars&) {
    return gelu(c + d0 + d1);
  }
};

// alpha c + beta d0. Integers are scaled in fp64, rounded to nearest even and saturated.
struct bilinear : Reads<1> {
  template <class T>
  static CK_INLINE T apply(T c, T d0, T, const EpilogueScalars& scalars) {
    if constexpr (is_integer<T>) {
      return round_to_int(clamp(scalars.alpha * c + scalars.beta * d0, -0x1p31, 0x1p31 - 1));
    } else {
      return term(scalars.alpha, c) + term(scalars.beta, d0);
    }
  }
};

// d0 is an int32 bias and d1 an fp32 scale, for which alpha stands in.
struct requantize : Reads<2> {
  template <class>
  using d0_type = int;
  template <class>
  using d1_type = float;

  template <class T>
  static CK_INLINE T absent_d1(const EpilogueScalars& scalars) {
    return T(scalars.alpha);
  }

  static CK_INLINE int apply(int c, int d0, float d1, const EpilogueScalars& scalars) {
    // Any bound past int8's range, less the zero point, keeps the rounding exact. NaN, which
    // only a scale can bring in, counts as zero.
    const float product = sum_as_float(c, d0) * d1;
    const float scaled =
        clamp(select(product == product, product, 0.0f), scalars.relu ? 0.0f : -1024.0f, 1024.0f);
    return max(-128, min(127, round_to_int(scaled) + scalars.zero_point));
  }
};

}  // namespace ck::epilogue
