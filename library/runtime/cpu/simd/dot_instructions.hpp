// The instructions that multiply the two bf16 or four int8 of a word at once. Their intrinsics
// would need flags that let the compiler use these extensions anywhere.
#pragma once

#include "registers.hpp"

namespace ck::cpu {
namespace {

using Words = native_t<float, 16>;

// Subnormals count as zero.
CK_INLINE void add_bf16_pairs(Words& sum, Words a, Words b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
}

CK_INLINE Words rounded_to_bf16(Words low, Words high) {
  asm("vcvtne2ps2bf16 %0, %1, %0" : "+v"(low) : "v"(high));
  return low;
}

// The sums are of int32, and wrap.
CK_INLINE void add_byte_quads(Words& sum, Words unsigned_bytes, Words signed_bytes) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
}

// AMX, with each of its eight registers as 16 rows of 16 words, for the life of this object.
struct Squares {
  CK_INLINE Squares() {
    struct alignas(64) Shapes {
      unsigned char palette = 1, unused[15] = {};
      unsigned short row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      unsigned char rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Shapes shapes;
    asm volatile("ldtilecfg %0" ::"m"(shapes));
  }
  // Else the system saves 8 KB more at each switch of threads.
  CK_INLINE ~Squares() { asm volatile("tilerelease"); }

  template <int N>
  CK_INLINE void clear() {
    asm volatile("tilezero %%tmm%c0" ::"i"(N));
  }
  template <int N>
  CK_INLINE void load(const float* from, offset_t stride) {
    asm volatile("tileloadd (%0,%1,4), %%tmm%c2" ::"r"(from), "r"(stride), "i"(N) : "memory");
  }
  // What is loaded this way does not push the other operand out of the first cache.
  template <int N>
  CK_INLINE void stream(const float* from, offset_t stride) {
    asm volatile("tileloaddt1 (%0,%1,4), %%tmm%c2" ::"r"(from), "r"(stride), "i"(N) : "memory");
  }
  template <int N>
  CK_INLINE void store(float* to, offset_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,4)" ::"r"(to), "r"(stride), "i"(N) : "memory");
  }
  template <bool Integers, int C, int A, int B>
  CK_INLINE void multiply() {
    if constexpr (Integers) {
      asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(C), "i"(A), "i"(B));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(C), "i"(A), "i"(B));
    }
  }
};

}  // namespace
}  // namespace ck::cpu
