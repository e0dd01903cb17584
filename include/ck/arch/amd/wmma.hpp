// The wmma family: the matrix instructions of RDNA 3 and RDNA 4, on waves of 32.
#pragma once

#include "ck/arch/amd/square_unit.hpp"

namespace ck::arch {

template <class T>
struct Wmma;

#define CK_WMMA(type, call, ...)                                                                   \
  template <>                                                                                      \
  struct Wmma<dtype::type> {                                                                       \
    using Part = __VA_ARGS__;                                                                      \
    using Result = native_t<accumulator_t<dtype::type>, 8>;                                        \
    static CK_INLINE Result run(Part a, Part b, Result c) { return __builtin_amdgcn_wmma_##call; } \
  }

// The integer instruction is told that both operands are signed, and not to saturate.
#ifdef CK_MATRIX_RDNA3
CK_WMMA(fp16, f32_16x16x16_f16_w32(a, b, c), native_t<_Float16, 16>);
CK_WMMA(bf16, f32_16x16x16_bf16_w32(a, b, c), native_t<short, 16>);
CK_WMMA(int8, i32_16x16x16_iu8_w32(true, a, true, b, c, false), native_t<int, 4>);

// The two halves of the wave hold the same operands, and alternate rows of the product.
template <class T>
struct MatrixUnit<family::wmma, T> : SquareUnit<T, Wmma, 1, 16 * sizeof(T)> {
  static constexpr bool reads_pairs = sizeof(T) == 2;  // a lane's long runs are dear to transpose
  static CK_INLINE int result_row(int lane, int element) { return element * 2 + lane / 16; }
};

// A run is the even columns, from the lower half of the wave, and then the odd ones.
template <class T>
struct ChainedUnit<family::wmma, T> : TransposedUnit<MatrixUnit<family::wmma, T>, Wmma> {
  static CK_INLINE constexpr int column_at(int k) {
    return (k & ~15) | (k & 7) << 1 | (k & 8) >> 3;
  }

  static CK_INLINE Packed<T, 16> as_operand(const typename ChainedUnit::Result* c, int step) {
    const auto own =
        bit_cast<Vector<unsigned, 4>>(ChainedUnit::TransposedUnit::as_operand(c, step));
    const auto other = exchange(own, 16);
    const bool upper = lane_index() >= 16;
    Vector<unsigned, 8> words;
    CK_UNROLL
    for (int i = 0; i < 8; ++i) words[i] = upper == (i >= 4) ? own[i % 4] : other[i % 4];
    return bit_cast<Packed<T, 16>>(words);
  }
};
#else
CK_WMMA(fp16, f32_16x16x16_f16_w32_gfx12(a, b, c), native_t<_Float16, 8>);
CK_WMMA(bf16, f32_16x16x16_bf16_w32_gfx12(a, b, c), native_t<short, 8>);
CK_WMMA(int8, i32_16x16x16_iu8_w32_gfx12(true, a, true, b, c, false), native_t<int, 2>);
CK_WMMA(fp8, f32_16x16x16_fp8_fp8_w32_gfx12(a, b, c), native_t<int, 2>);
CK_WMMA(bf8, f32_16x16x16_bf8_bf8_w32_gfx12(a, b, c), native_t<int, 2>);

template <class T>
struct MatrixUnit<family::wmma, T> : SquareUnit<T, Wmma, 2, chunk_bytes> {
  static CK_INLINE int result_row(int lane, int element) { return lane / 16 * 8 + element; }
};

template <class T>
struct ChainedUnit<family::wmma, T> : TransposedUnit<MatrixUnit<family::wmma, T>, Wmma> {
  static CK_INLINE constexpr int column_at(int k) { return k; }
};
#endif
#undef CK_WMMA

}  // namespace ck::arch
