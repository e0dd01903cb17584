// The xdl family: the MFMA instructions of CDNA, on waves of 64.
#pragma once

#include "ck/arch/amd/square_unit.hpp"

namespace ck::arch {

template <class T>
struct Mfma;

#define CK_MFMA(type, name, ...)                             \
  template <>                                                \
  struct Mfma<dtype::type> {                                 \
    using Part = __VA_ARGS__;                                \
    using Result = native_t<accumulator_t<dtype::type>, 4>;  \
    static CK_INLINE Result run(Part a, Part b, Result c) {  \
      return __builtin_amdgcn_mfma_##name(a, b, c, 0, 0, 0); \
    }                                                        \
  }

CK_MFMA(fp32, f32_16x16x4f32, float);
#ifndef CK_MATRIX_CDNA1
CK_MFMA(fp64, f64_16x16x4f64, double);
#endif
#if defined(CK_MATRIX_CDNA3) || defined(CK_MATRIX_CDNA4)
CK_MFMA(fp8, f32_16x16x32_fp8_fp8, long);
CK_MFMA(bf8, f32_16x16x32_bf8_bf8, long);
#endif

#ifdef CK_MATRIX_CDNA4
CK_MFMA(fp16, f32_16x16x32_f16, native_t<_Float16, 8>);
CK_MFMA(bf16, f32_16x16x32_bf16, native_t<short, 8>);
CK_MFMA(int8, i32_16x16x64_i8, native_t<int, 4>);
#else
CK_MFMA(fp16, f32_16x16x16f16, native_t<_Float16, 4>);
#ifdef CK_MATRIX_CDNA1
CK_MFMA(bf16, f32_16x16x8bf16, native_t<short, 2>);
#else
CK_MFMA(bf16, f32_16x16x16bf16_1k, native_t<short, 4>);
#endif
#ifdef CK_MATRIX_CDNA3
CK_MFMA(int8, i32_16x16x32_i8, long);
#else
CK_MFMA(int8, i32_16x16x16i8, int);
#endif
#endif
#undef CK_MFMA

template <class T>
struct MatrixUnit<family::xdl, T> : SquareUnit<T, Mfma, 4, chunk_bytes> {
  static CK_INLINE int result_row(int lane, int element) {
    return is_same<T, double> ? element * 4 + lane / 16 : lane / 16 * 4 + element;
  }
};

// A run is four columns from each of two fragments.
template <class T>
struct ChainedUnit<family::xdl, T> : TransposedUnit<MatrixUnit<family::xdl, T>, Mfma> {
  static CK_INLINE constexpr int column_at(int k) {
    return (k & ~28) | (k & 4) << 2 | (k & 24) >> 1;
  }
};

}  // namespace ck::arch
