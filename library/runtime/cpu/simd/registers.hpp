// Loads, stores and shuffles of the compiler's vectors, which convert from and to the stored type.
#pragma once

#ifdef __F16C__
#include <immintrin.h>
#endif

#include <utility>

#include "ck/core/vector.hpp"

// An array of vectors stays in registers only if every loop over it is unrolled.
#define CK_UNROLL_FULLY _Pragma("GCC unroll 24")

namespace ck::cpu {
namespace {

// Whether an instruction converts N values of T at once.
template <class T, int N>
constexpr bool has_conversion = false;
#ifdef __F16C__
template <int N>
constexpr bool has_conversion<dtype::fp16, N> = N == 4 || N == 8;
#endif
#ifdef __AVX512F__
template <>
constexpr bool has_conversion<dtype::fp16, 16> = true;
#endif

template <class T>
struct ByteTable {
  float values[256];
  constexpr ByteTable() {
    for (int code = 0; code < 256; ++code) values[code] = T{(unsigned char)code}.to_float();
  }
};
template <class T>
constexpr ByteTable<T> byte_table;

template <class Real, class T>
CK_INLINE Real to_real(T value) {
  if constexpr (is_small_float<T> && sizeof(T) == 1) return byte_table<T>.values[value.bits];
#ifdef __F16C__
  if constexpr (is_same<T, dtype::fp16>) return _cvtsh_ss(value.bits);
#endif
  return convert<Real>(value);
}

template <class V>
CK_INLINE V load_bytes(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
CK_INLINE void store_bytes(void* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <class Real, int N, class T>
CK_INLINE native_t<Real, N> load(const T* from) {
  using V = native_t<Real, N>;
  if constexpr (is_same<T, Real>) {
    return load_bytes<V>(from);
#ifdef __F16C__
  } else if constexpr (has_conversion<T, N>) {
    if constexpr (N == 4) return _mm_cvtph_ps(_mm_loadu_si64(from));
    if constexpr (N == 8) return _mm256_cvtph_ps(load_bytes<__m128i>(from));
    if constexpr (N == 16) return _mm512_maskz_cvtph_ps(0xffff, load_bytes<__m256i>(from));
#endif
#ifdef __AVX2__
    // GCC 12 widens its own vectors by halves, or by single elements.
  } else if constexpr (is_same<T, float> && N == 4) {
    return _mm256_cvtps_pd(load_bytes<__m128>(from));
  } else if constexpr (is_same<T, dtype::bf16> && N == 8) {
    return V(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_bytes<__m128i>(from)), 16));
  } else if constexpr (is_same<T, dtype::int8> && N == 8) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
#endif
#ifdef __AVX512F__
  } else if constexpr (is_same<T, dtype::int8> && N == 16) {
    return _mm512_maskz_cvtepi32_ps(0xffff,
                                    _mm512_maskz_cvtepi8_epi32(0xffff, load_bytes<__m128i>(from)));
  } else if constexpr (is_same<T, unsigned char> && N == 16) {
    return V(_mm512_maskz_cvtepu8_epi32(0xffff, load_bytes<__m128i>(from)));
  } else if constexpr (is_same<T, unsigned short> && N == 16) {
    return V(_mm512_maskz_cvtepu16_epi32(0xffff, load_bytes<__m256i>(from)));
  } else if constexpr (is_same<T, float> && N == 8) {
    return _mm512_maskz_cvtps_pd(0xff, load_bytes<__m256>(from));
  } else if constexpr (is_same<T, dtype::bf16> && N == 16) {
    const auto bits = _mm512_maskz_cvtepu16_epi32(0xffff, load_bytes<__m256i>(from));
    return V(native_t<unsigned, N>(bits) << 16);
#endif
  } else if constexpr (is_same<T, dtype::bf16>) {
    const auto bits = load_bytes<native_t<unsigned short, N>>(from);
    return V(__builtin_convertvector(bits, native_t<unsigned, N>) << 16);
  } else if constexpr (is_same<Real, unsigned>) {
    return __builtin_convertvector(load_bytes<native_t<T, N>>(from), V);
  } else {
    Real values[N];
    for (int i = 0; i < N; ++i) values[i] = to_real<Real>(from[i]);
    return load_bytes<V>(values);
  }
}

// For T that is Real or bf16, or that has_conversion.
template <int N, class T, class V>
CK_INLINE void store(T* to, V vector) {
  if constexpr (is_same<T, dtype::bf16>) {
    // As bf16::from_float.
    const auto bits = native_t<unsigned, N>(vector), high = bits >> 16;
    const auto codes =
        vector == vector ? (bits + 0x7fff + (high & 1)) >> 16 : (high & 0x8000) | 0x7fc0;
    store_bytes(to, __builtin_convertvector(codes, native_t<unsigned short, N>));
  } else if constexpr (!has_conversion<T, N>) {
    static_assert(sizeof(V) == N * sizeof(T));
    store_bytes(to, vector);
  } else {
#ifdef __F16C__
    constexpr int nearest = _MM_FROUND_TO_NEAREST_INT;
    if constexpr (N == 4) _mm_storeu_si64(to, _mm_cvtps_ph(vector, nearest));
    if constexpr (N == 8) store_bytes(to, _mm256_cvtps_ph(vector, nearest));
    if constexpr (N == 16) store_bytes(to, _mm512_maskz_cvtps_ph(0xffff, vector, nearest));
#endif
  }
}

template <class Real, int N, class Combine>
CK_INLINE Real fold_lanes(native_t<Real, N> vector, Combine combine) {
  if constexpr (N == 2) {
    return combine(vector[0], vector[1]);
  } else {
    native_t<Real, N / 2> halves[2];
    store_bytes(halves, vector);
    return fold_lanes<Real, N / 2>(combine(halves[0], halves[1]), combine);
  }
}

template <class Real, int N>
CK_INLINE Real sum_of_lanes(native_t<Real, N> vector) {
  return fold_lanes<Real, N>(vector, [](auto a, auto b) CK_ALWAYS_INLINE { return a + b; });
}

// Lane i of the result is lane Pick(i) of a and b, laid end to end.
template <auto Pick, class V, int... Lane>
CK_INLINE V shuffle(V a, V b, std::integer_sequence<int, Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pick(Lane)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Pick(Lane)...});
#endif
}

#ifdef __AVX2__
// Each lane gets the next of its `group`, which is a power of two.
template <int N>
CK_INLINE native_t<float, N> rotated(native_t<float, N> vector, int group) {
  static constexpr int count[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const auto lanes = load<int, N>(count), next = (lanes & -group) | ((lanes + 1) & (group - 1));
  if constexpr (N == 8) return _mm256_permutevar8x32_ps(vector, __m256i(next));
  if constexpr (N == 16) return _mm512_maskz_permutexvar_ps(0xffff, __m512i(next), vector);
}
#endif

template <int N, int Half>
constexpr int upper_lane(int i) {
  return i & Half ? N + i - Half : i;
}

template <int N, int Half>
constexpr int lower_lane(int i) {
  return upper_lane<N, Half>(i) + Half;
}

// Swaps the off-diagonal quarters of ever smaller squares.
template <int N, int Half = N / 2, class V>
CK_INLINE void transpose(V (&square)[N]) {
  if constexpr (Half > 0) {
    constexpr std::make_integer_sequence<int, N> lanes;
    CK_UNROLL_FULLY
    for (int i = 0; i < N; ++i) {
      if (i & Half) continue;
      const V upper = square[i], lower = square[i | Half];
      square[i] = shuffle<upper_lane<N, Half>>(upper, lower, lanes);
      square[i | Half] = shuffle<lower_lane<N, Half>>(upper, lower, lanes);
    }
    transpose<N, Half / 2>(square);
  }
}

// Leaves the sum of the lanes of vector i in lane i * N / Count of the first, added as by
// fold_lanes.
template <int N, int Count, int Half = N / 2, class V>
CK_INLINE void sum_each(V* vectors) {
  if constexpr (Half > 0) {
    constexpr std::make_integer_sequence<int, N> lanes;
    constexpr int left = max(Count / 2, 1);
    CK_UNROLL_FULLY
    for (int i = 0; i < left; ++i) {
      const V a = vectors[i], b = vectors[i + Count / 2];
      vectors[i] =
          shuffle<upper_lane<N, Half>>(a, b, lanes) + shuffle<lower_lane<N, Half>>(a, b, lanes);
    }
    sum_each<N, left, Half / 2>(vectors);
  }
}

template <int N>
constexpr int alternate_lane(int i) {
  return 2 * i + (2 * i >= N);
}

// Every second element. The two loads overlap by one, so nothing past the last element is touched.
template <class Real, int N, class T>
CK_INLINE native_t<Real, N> load_alternate(const T* from) {
  return shuffle<alternate_lane<N>>(load<Real, N>(from), load<Real, N>(from + N - 1),
                                    std::make_integer_sequence<int, N>{});
}

#ifndef __AVX512F__
constexpr bool has_masks = false;
#else
constexpr bool has_masks = true;

// The first `count` of 16 elements, without touching the others.
template <class T>
CK_INLINE native_t<float, 16> load_first(const T* from, int count) {
  const __mmask16 mask = (1u << count) - 1;
  if constexpr (is_same<T, float>) {
    return _mm512_maskz_loadu_ps(mask, from);
  } else {
    T some[16];
    store_bytes(some, _mm256_maskz_loadu_epi16(mask, from));
    return load<float, 16>(some);
  }
}

template <class T>
CK_INLINE void store_first(T* to, native_t<float, 16> values, int count) {
  const __mmask16 mask = (1u << count) - 1;
  T rounded[16];
  store<16>(rounded, values);
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_ps(to, mask, load_bytes<__m512>(rounded));
  if constexpr (sizeof(T) == 2) _mm256_mask_storeu_epi16(to, mask, load_bytes<__m256i>(rounded));
}

// To every second element, without touching those between. `count` of them fill at most 64 bytes.
template <class T>
CK_INLINE void store_alternate(T* to, const float* from, int count) {
  const unsigned even = 0x55555555u >> 2 * (16 - count);
  const auto values = load_first(from, count);
  if constexpr (is_same<T, float>) {
    _mm512_mask_storeu_ps(to, even, _mm512_maskz_expand_ps(even, values));
  } else {
    T rounded[16];
    store<16>(rounded, values);
    _mm512_mask_storeu_epi16(to, even,
                             _mm512_maskz_cvtepu16_epi32(0xffff, load_bytes<__m256i>(rounded)));
  }
}
#endif

}  // namespace
}  // namespace ck::cpu
