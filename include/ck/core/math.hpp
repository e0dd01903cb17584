// Scalar functions of fp32 and fp64. GPU units link no math library, so these are self-contained.
// They have no branches, and are good to a few units in the last place unless a comment says less.
#pragma once

#include "ck/core/number.hpp"

namespace ck {

#ifdef CK_DEVICE_CODE
namespace arch {
// Each vendor's header defines this, as one instruction that flushes subnormals to zero.
CK_INLINE float approximate_reciprocal(float x);
// A constant that is made where it is used. Hoisted out of a loop, many would fill the registers.
CK_INLINE double unhoisted(double constant);
}  // namespace arch
#endif

template <class T>
concept Real = is_same<T, float> || is_same<T, double>;

template <Real T>
struct RealFormat {
  static constexpr bool single = is_same<T, float>;
  using Bits = conditional_t<single, unsigned, unsigned long long>;
  static constexpr int mantissa = single ? 23 : 52;
  static constexpr int bias = single ? 127 : 1023;
  static constexpr Bits sign_bit = Bits(1) << (sizeof(T) * 8 - 1);
};

template <Real T>
inline constexpr T infinity = T(__builtin_inf());
template <Real T>
inline constexpr T log2_e = T(1.4426950408889634074);
template <Real T>
inline constexpr T ln_2 = T(0.69314718055994530942);

template <class T>
CK_INLINE T select(bool condition, T yes, T no) {
#ifndef CK_DEVICE_CODE
  // GCC vectorises no `?:` whose arms might raise a floating-point exception.
  if constexpr (Real<T>) {
    using Bits = typename RealFormat<T>::Bits;
    const Bits mask = -Bits(condition);
    return bit_cast<T>((bit_cast<Bits>(yes) & mask) | (bit_cast<Bits>(no) & ~mask));
  }
#endif
  return condition ? yes : no;
}

// a b + c, fused where the target has the instruction.
template <Real T>
CK_INLINE T multiply_add(T a, T b, T c) {
  return a * b + c;
}

template <Real T>
CK_INLINE T abs(T x) {
  return bit_cast<T>(bit_cast<typename RealFormat<T>::Bits>(x) & ~RealFormat<T>::sign_bit);
}

template <Real T>
CK_INLINE bool is_finite(T x) {
  return ck::abs(x) < infinity<T>;
}

template <Real T>
CK_INLINE T reciprocal(T x) {
  return T(1) / x;
}

CK_INLINE float sqrt(float x) { return __builtin_sqrtf(x); }
CK_INLINE double sqrt(double x) { return __builtin_sqrt(x); }

// NaN passes through.
template <Real T>
CK_INLINE T clamp(T x, T low, T high) {
  return select(x < low, low, select(x > high, high, x));
}

// The nearest integer, ties to even. x must be within 2^22 of zero (fp32), or in int's range
// (fp64).
template <Real T>
CK_INLINE int round_to_int(T x) {
#ifdef CK_DEVICE_CODE
  // clang stores the low half of an fp64 register in a way that comes out wrong through ptxas 13.
  if constexpr (is_same<T, double>) return int(__builtin_rint(x == x ? x : 0));
#endif
  using Bits = typename RealFormat<T>::Bits;
  constexpr T anchor = T(3ull << (RealFormat<T>::mantissa - 1));  // its last place is worth one
  return int(bit_cast<Bits>(x + anchor) - bit_cast<Bits>(anchor));
}

namespace detail {

template <Real T>
CK_INLINE T power_of_two(int n) {
  using Format = RealFormat<T>;
  return bit_cast<T>((typename Format::Bits(n) + Format::bias) << Format::mantissa);
}

// x 2^n. Two factors reach the subnormals and infinity.
template <Real T>
CK_INLINE T scale(T x, int n) {
  return x * power_of_two<T>(n >> 1) * power_of_two<T>(n - (n >> 1));
}

// Taylor's series of (exp(r) - 1) / r, from the term with 1 / Term!.
template <Real T, int Term = 1, unsigned long long Factorial = 1>
CK_INLINE T exp_series(T r) {
  if constexpr (Term == (RealFormat<T>::single ? 7 : 13)) {
    return T(1.0 / Factorial);
  } else {
    return multiply_add(exp_series<T, Term + 1, Factorial*(Term + 1)>(r), r, T(1.0 / Factorial));
  }
}

// The series of atanh(s) / s in s squared, from the term with 1 / Odd.
template <Real T, int Odd = 1>
CK_INLINE T atanh_series(T square) {
  if constexpr (Odd == (RealFormat<T>::single ? 9 : 21)) {
    return T(1.0 / Odd);
  } else {
    return multiply_add(atanh_series<T, Odd + 2>(square), square, T(1.0 / Odd));
  }
}

// exp(x - n ln 2) - 1, for n nearest to x / ln 2. The high part of ln 2 is short, so that its
// product with n is exact.
template <Real T>
CK_INLINE T reduced_expm1(T x, int n) {
  constexpr bool single = RealFormat<T>::single;
  constexpr T high = T(single ? 0x1.62e4p-1 : 0x1.62e42feep-1);
  constexpr T low = T(single ? 1.4286068203094172321e-6 : 1.9082149292705878161e-10);
  const T r = (x - T(n) * high) - T(n) * low;
  return r * exp_series(r);
}

// Past this exponent, of either sign, the result is zero or infinity.
template <Real T>
inline constexpr T exponent_limit = T(RealFormat<T>::bias + RealFormat<T>::mantissa + 8);

}  // namespace detail

template <Real T>
CK_INLINE T exp2(T x) {
#ifdef CK_DEVICE_CODE
  if constexpr (is_same<T, float>) return __builtin_exp2f(x);  // one instruction
#endif
  x = clamp(x, -detail::exponent_limit<T>, detail::exponent_limit<T>);
  const int n = round_to_int(x);
  const T r = (x - T(n)) * ln_2<T>;
  return detail::scale(multiply_add(r, detail::exp_series(r), T(1)), n);
}

template <Real T>
CK_INLINE T exp(T x) {
  constexpr T limit = detail::exponent_limit<T> * ln_2<T>;
  x = clamp(x, -limit, limit);
  const int n = round_to_int(x * log2_e<T>);
  return detail::scale(detail::reduced_expm1(x, n) + T(1), n);
}

// Loses about |x| units in the last place, which is what rounding x itself costs.
template <Real T>
CK_INLINE T fast_exp(T x) {
  return ck::exp2(x * log2_e<T>);
}

template <Real T>
CK_INLINE T log2(T x) {
  using Format = RealFormat<T>;
  using Bits = typename Format::Bits;
  const bool subnormal = x < detail::power_of_two<T>(1 - Format::bias);
  const Bits bits = bit_cast<Bits>(select(subnormal, x * T(0x1p60), x));
  // x = m 2^e, with m between the square roots of one half and of two.
  constexpr Bits shift = bit_cast<Bits>(T(1)) - bit_cast<Bits>(T(0.70710678118654752440));
  const int e = int((bits + shift) >> Format::mantissa) - Format::bias;
  const T m = bit_cast<T>(bits - (Bits(e) << Format::mantissa));
  const T s = (m - T(1)) / (m + T(1));
  const T result =
      multiply_add(2 * log2_e<T> * s, detail::atanh_series(s * s), T(e - 60 * subnormal));
  const T special = select(x == 0, -infinity<T>, select(x < 0, T(__builtin_nan("")), x));
  return select((x > 0) & is_finite(x), result, special);
}

template <Real T>
CK_INLINE T tanh(T x) {
  using Bits = typename RealFormat<T>::Bits;
  const T twice = clamp(2 * ck::abs(x), T(0), T(40));
  const int n = round_to_int(twice * log2_e<T>);
  const T power = detail::power_of_two<T>(n);
  const T expm1 = multiply_add(detail::reduced_expm1(twice, n), power, power - T(1));
  const Bits sign = bit_cast<Bits>(x) & RealFormat<T>::sign_bit;
  return bit_cast<T>(bit_cast<Bits>(expm1 / (expm1 + T(2))) | sign);
}

template <Real T>
CK_INLINE T sigmoid(T x) {
  return reciprocal(T(1) + ck::exp(-x));
}

// x / y for y of one or more. On a GPU, it saves the branches of a correctly rounded division.
template <Real T>
CK_INLINE T fast_divide(T x, T y) {
#ifdef CK_DEVICE_CODE
  if constexpr (is_same<T, float>) return x * arch::approximate_reciprocal(y);
#endif
  return x / y;
}

// The tanh form, x (1 + tanh u) / 2, written as x / (1 + exp(-2 u)).
template <Real T>
CK_INLINE T gelu(T x) {
  constexpr double linear = -2 * 0.79788456080286535588 * log2_e<double>;
  x = select(x < T(-64), T(-64), x);  // the result is zero by then, and -inf / inf would be NaN
  const T exponent = x * multiply_add(x * x, T(linear * 0.044715), T(linear));
  return fast_divide(x, T(1) + ck::exp2(exponent));
}

namespace detail {

// The coefficients start with the constant.
template <Real T, class... Higher>
CK_INLINE T polynomial(T x, double constant, Higher... higher) {
  T rest = 0;
  if constexpr (sizeof...(higher) > 0) rest = polynomial(x, higher...);
#ifdef CK_DEVICE_CODE
  if constexpr (is_same<T, double>) constant = arch::unhoisted(constant);
#endif
  return sizeof...(higher) > 0 ? multiply_add(rest, x, T(constant)) : T(constant);
}

// The normal distribution's tail beyond a >= 0. The polynomials are Chebyshev fits of
// tail(a) exp(a^2 / 2) (a + 4) in (a - 4) / (a + 4), as far as the tail is a number of the type.
template <Real T>
CK_INLINE T normal_tail(T a) {
  const T inverse = fast_divide(T(1), a + T(4)), q = multiply_add(inverse, T(-8), T(1));
  const T envelope = ck::exp2(a * a * T(-log2_e<double> / 2)) * inverse;
  if constexpr (RealFormat<T>::single) {
    return envelope * polynomial(q, 0.755285173, -0.607897205, 0.387134148, -0.186510618,
                                 0.0604405162, -0.00758433282, -0.00368264699, 0.00160431281,
                                 0.000434930021);
  } else {
    return envelope *
           polynomial(q, 0.7552851304157515, -0.607896641971891, 0.3871374007422045,
                      -0.1865218579597736, 0.06039657489137532, -0.00754018896310587,
                      -0.003479692374410255, 0.0016308184055919227, 0.00013334436347723014,
                      -0.00023109452349699203, -1.9084176255120743e-06, 3.514272874233549e-05,
                      7.166154819147747e-07, -5.914380081034766e-06, -6.277422341697653e-07,
                      1.0109156422074605e-06, 2.654359145965975e-07, -1.4350074067758307e-07,
                      -7.548408794530701e-08, 7.275819365679484e-09, 1.1778492581634052e-08,
                      2.1976330925973466e-09);
  }
}

}  // namespace detail

// x (1 + erf(x / sqrt 2)) / 2, without that form's cancellation for negative x.
template <Real T>
CK_INLINE T gelu_exact(T x) {
  const T tail = detail::normal_tail(ck::abs(x));
  return x * select(x > 0, T(1) - tail, tail);
}

template <Real T>
CK_INLINE T silu(T x) {
  return fast_divide(x, T(1) + ck::fast_exp(-x));
}

// These three pass NaN on.
template <class T>
CK_INLINE T relu(T x) {
  return select(x < T(0), T(0), x);
}

template <Real T>
CK_INLINE T maximum(T a, T b) {
  return select((a > b) | (a != a), a, b);
}

template <Real T>
CK_INLINE T minimum(T a, T b) {
  return select((a < b) | (a != a), a, b);
}

}  // namespace ck
