// Takes the place of library/runtime/cpu/simd/dot_instructions.hpp, in plain C++, after Intel's
// descriptions of the instructions. Each says once that it ran.
#pragma once

#include <cstdio>

#include "registers.hpp"

namespace ck::cpu {
namespace {

using Words = native_t<float, 16>;

#define CK_SAY(name) [[maybe_unused]] static const int said = std::puts(name) + std::fflush(stdout)

float with_pair(float sum, float a, float b) {
  const auto x = bit_cast<Vector<dtype::bf16, 2>>(a), y = bit_cast<Vector<dtype::bf16, 2>>(b);
  return sum + x[1].to_float() * y[1].to_float() + x[0].to_float() * y[0].to_float();
}

template <class A>
float with_quad(float sum, float a, float b) {
  const auto x = bit_cast<Vector<A, 4>>(a);
  const auto y = bit_cast<Vector<signed char, 4>>(b);
  return bit_cast<float>(bit_cast<unsigned>(sum) + x[0] * y[0] + x[1] * y[1] + x[2] * y[2] +
                         x[3] * y[3]);
}

// Only the loops with masks use this.
[[maybe_unused]] Words rounded_to_bf16(const Words& low, const Words& high) {
  dtype::bf16 both[32];
  store<16>(both, low), store<16>(both + 16, high);
  return load_bytes<Words>(both);
}

[[gnu::noinline]] void add_bf16_pairs(Words& sum, const Words& a, const Words& b) {
  CK_SAY("vdpbf16ps");
  for (int i = 0; i < 16; ++i) sum[i] = with_pair(sum[i], a[i], b[i]);
}

[[gnu::noinline]] void add_byte_quads(Words& sum, const Words& a, const Words& b) {
  CK_SAY("vpdpbusd");
  for (int i = 0; i < 16; ++i) sum[i] = with_quad<unsigned char>(sum[i], a[i], b[i]);
}

struct Squares {
  float words[8][16][16];

  template <int N>
  void clear() {
    __builtin_memset(words[N], 0, sizeof words[N]);
  }
  template <int N>
  void load(const float* from, offset_t stride) {
    for (int row = 0; row < 16; ++row) __builtin_memcpy(words[N][row], from + row * stride, 64);
  }
  template <int N>
  void stream(const float* from, offset_t stride) {
    load<N>(from, stride);
  }
  template <int N>
  void store(float* to, offset_t stride) {
    for (int row = 0; row < 16; ++row) __builtin_memcpy(to + row * stride, words[N][row], 64);
  }
  template <bool Integers, int C, int A, int B>
  void multiply() {
    if constexpr (C == 0) {
      CK_SAY(Integers ? "tdpbssd" : "tdpbf16ps");
    }
    for (int at = 0; at < 16 * 16 * 16; ++at) {
      const int m = at / 256, k = at / 16 % 16, n = at % 16;
      float& sum = words[C][m][n];
      sum = (Integers ? with_quad<signed char> : with_pair)(sum, words[A][m][k], words[B][k][n]);
    }
  }
};

}  // namespace
}  // namespace ck::cpu
