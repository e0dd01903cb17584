// One block of a softmax whose terms come in several.
#pragma once

#include <initializer_list>

#include "ck/cpu/tasks.hpp"
#include "registers.hpp"

namespace ck::cpu {
namespace {

template <int Lanes>
class SoftmaxStep {
 public:
  static void run(const Block<float>& x, index_t rows, index_t columns,
                  const RunningSoftmax& state) {
    index_t column = 0;
    for (; x.column_stride == 1 && column + Lanes <= columns; column += Lanes) {
      side_by_side(x.data + column, x.row_stride, rows, state, column);
    }
    for (; column < columns; ++column) {
      alone(part_from(x, 0, column).data, x.row_stride, rows, state, column);
    }
  }

 private:
  using V = native_t<float, Lanes>;
  using One = native_t<float, 1>;

  // For x that is not positive. It is zero below 2^-100, since subnormal factors are slow.
  template <class Vector>
  static CK_INLINE Vector weight(Vector x) {
    using Bits = native_t<unsigned, sizeof(Vector) / sizeof(float)>;
    constexpr float anchor = 0x1.8p23f + 127;  // leaves the biased exponent in the last places
    const Vector rounded = x * log2_e<float> + anchor, n = rounded - anchor;
    const Vector r = (x - n * 0x1.62e4p-1f) - n * 1.4286068e-6f;
    Vector series = r * (1.0f / 5040) + 1.0f / 720;
    CK_UNROLL_FULLY
    for (const float term : {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f}) {
      series = series * r + term;
    }
    return x < -100 * ln_2<float> ? Vector{} : series * Vector(Bits(rounded) << 23);
  }

  // A NaN is passed over here, and spoils the sum.
  template <class Vector>
  static CK_INLINE Vector larger(Vector x, Vector so_far) {
    return x > so_far ? x : so_far;
  }

  // Records the new maxima, and gives what to subtract: zero, while every term is -infinity.
  template <class Vector>
  static CK_INLINE Vector raise(Vector highest, const RunningSoftmax& state, index_t column) {
    const Vector before = load_bytes<Vector>(state.maxima + column),
                 after = larger(highest, before);
    const Vector shift = after == -infinity<float> ? Vector{} : after;
    store_bytes(state.maxima + column, after);
    store_bytes(state.kept + column, weight(before - shift));
    return shift;
  }

  template <class Vector>
  static CK_INLINE void add(Vector sum, const RunningSoftmax& state, index_t column) {
    const Vector before = load_bytes<Vector>(state.sums + column);
    store_bytes(state.sums + column, before * load_bytes<Vector>(state.kept + column) + sum);
  }

  template <class Vector>
  static CK_INLINE Vector highest(const float* x, offset_t step, index_t count) {
    Vector even = Vector{} - infinity<float>, odd = even;  // two chains hide the latency
    for (; count > 1; count -= 2, x += 2 * step) {
      even = larger(load_bytes<Vector>(x), even);
      odd = larger(load_bytes<Vector>(x + step), odd);
    }
    return larger(count ? larger(load_bytes<Vector>(x), even) : even, odd);
  }

  template <class Vector>
  static CK_INLINE Vector weigh(float* x, offset_t step, index_t count, Vector shift) {
    Vector sum = {};
    for (; count > 0; --count, x += step) {
      const Vector value = weight(load_bytes<Vector>(x) - shift);
      store_bytes(x, value);
      sum += value;
    }
    return sum;
  }

  static void side_by_side(float* x, offset_t step, index_t rows, const RunningSoftmax& state,
                           index_t column) {
    add(weigh(x, step, rows, raise(highest<V>(x, step, rows), state, column)), state, column);
  }

  static void alone(float* x, offset_t step, index_t rows, const RunningSoftmax& state,
                    index_t column) {
    const index_t vectors = step == 1 ? rows / Lanes : 0, rest = rows - vectors * Lanes;
    float* const tail = x + vectors * Lanes;
    const V lanes = highest<V>(x, Lanes, vectors);
    One top = highest<One>(tail, step, rest);
    for (int lane = 0; lane < Lanes; ++lane) top = larger(One{lanes[lane]}, top);
    const One shift = raise(top, state, column);
    const float sum = sum_of_lanes<float, Lanes>(weigh(x, Lanes, vectors, shift[0] - V{}));
    add(weigh(tail, step, rest, shift) + sum, state, column);
  }
};

}  // namespace
}  // namespace ck::cpu
