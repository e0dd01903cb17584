// The arithmetic of a norm over channels, shared by the CPU and the GPUs.
#pragma once

#include "ck/core/math.hpp"

namespace ck {

// Whether an instance's op has the statistics as operands.
template <class P>
inline constexpr bool statistics_given = requires { P::operand::variance; };

template <Real T>
struct Moments {
  T count, mean, squares;  // the last is the sum of the squared distances from the mean

  // From sums of distances to `pivot`. As that is one of the values, they hardly cancel.
  static CK_INLINE Moments about(T pivot, T count, T sum, T squares) {
    const T shift = sum / max(count, T(1));
    return {count, pivot + shift, relu(squares - sum * shift)};
  }

  // Chan's formula.
  CK_INLINE Moments operator+(const Moments& other) const {
    const T total = count + other.count,
            distance = select(other.count > 0, other.mean - mean, T(0));
    const T shift = distance * select(count > 0, fast_divide(other.count, max(total, T(1))), T(1));
    return {total, mean + shift, squares + other.squares + distance * count * shift};
  }

  CK_INLINE T variance() const { return squares / count; }
};

// x becomes (x - center) * scale + shift.
template <Real T>
struct Rescaling {
  T center, scale, shift;

  static CK_INLINE Rescaling of(T mean, T variance, double eps) {
    return {mean, reciprocal(ck::sqrt(variance + T(eps))), 0};
  }

  CK_INLINE Rescaling then(T gamma, T beta) const {
    return {center, scale * gamma, shift * gamma + beta};
  }

  // `floor` is zero for a ReLU, and otherwise minus infinity.
  CK_INLINE T operator()(T x, T floor) const {
    const T result = multiply_add(x - center, scale, shift);
    return select(result < floor, floor, result);
  }
};

}  // namespace ck
