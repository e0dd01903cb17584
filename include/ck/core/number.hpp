// Integers that are known at compile time, and the few type utilities that kernels need in place
// of the standard library.
#pragma once

#include "ck/core/platform.hpp"

namespace ck {

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <bool Condition, class Then, class Else>
struct Conditional {
  using type = Then;
};
template <class Then, class Else>
struct Conditional<false, Then, Else> {
  using type = Else;
};
template <bool Condition, class Then, class Else>
using conditional_t = typename Conditional<Condition, Then, Else>::type;

template <class To, class From>
CK_INLINE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
CK_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
CK_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

// Safe up to the largest value of T.
template <class T>
CK_INLINE constexpr T ceil_div(T a, T b) {
  return a / b + (a % b > 0);
}

template <class T>
CK_INLINE constexpr T round_up(T size, decltype(size) step) {
  return ceil_div(size, step) * step;
}

template <class T>
CK_INLINE constexpr T magnitude(T value) {
  return value < 0 ? -value : value;
}

constexpr int ceil_log2(long long value) {
  return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1);
}

// The widest access to memory, in bytes.
inline constexpr int chunk_bytes = 16;

// Arithmetic on two Numbers gives a Number; with a plain integer it gives a plain integer.
template <int N>
struct Number {
  static constexpr int value = N;
  CK_INLINE constexpr operator int() const { return N; }
};

template <int N>
inline constexpr Number<N> number{};

#define CK_NUMBER_OPERATOR(op)                                             \
  template <int A, int B>                                                  \
  CK_INLINE constexpr Number<(A op B)> operator op(Number<A>, Number<B>) { \
    return {};                                                             \
  }
CK_NUMBER_OPERATOR(+)
CK_NUMBER_OPERATOR(-)
CK_NUMBER_OPERATOR(*)
CK_NUMBER_OPERATOR(/)
CK_NUMBER_OPERATOR(%)
#undef CK_NUMBER_OPERATOR

template <int A>
CK_INLINE constexpr Number<-A> operator-(Number<A>) {
  return {};
}

// Division for tile shapes, where a remainder would leave part of a tile without an owner.
template <int A, int B>
CK_INLINE constexpr Number<A / B> exact_div(Number<A>, Number<B>) {
  static_assert(A % B == 0, "a tile must split into whole parts");
  return {};
}

}  // namespace ck
