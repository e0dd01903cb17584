// AMD's 16 x 16 matrix instructions, and which element of A, B and D each lane holds where.
//
// The facts are those of AMD's Matrix Instruction Calculator. In all its tables, the low four bits
// of a lane's number are the row of A, the column of B and the column of D. What differs is the
// index along k, which is alike for A and B, and the row of D. Each is spelt here bit by bit, the
// lowest first: "l4" is bit 4 of the lane, and "e0" is bit 0 of the element in the lane's vector.
// A lane bit that k leaves out means that those lanes must hold copies of each other's operands.
// CDNA 4's three deeper instructions follow the same rule; no order of k would change their sums.
#pragma once

// X(builtin, wave size, operand format, k, row of D)
// clang-format off
#define SIMULATOR_MATRIX_INSTRUCTIONS(X)                                               \
  X(mfma_f32_16x16x4f32,                 64, fp32, "l4 l5",          "e0 e1 l4 l5")    \
  X(mfma_f64_16x16x4f64,                 64, fp64, "l4 l5",          "l4 l5 e0 e1")    \
  X(mfma_f32_16x16x16f16,                64, fp16, "e0 e1 l4 l5",    "e0 e1 l4 l5")    \
  X(mfma_f32_16x16x8bf16,                64, bf16, "e0 l4 l5",       "e0 e1 l4 l5")    \
  X(mfma_f32_16x16x16bf16_1k,            64, bf16, "e0 e1 l4 l5",    "e0 e1 l4 l5")    \
  X(mfma_i32_16x16x16i8,                 64, int8, "e0 e1 l4 l5",    "e0 e1 l4 l5")    \
  X(mfma_i32_16x16x32_i8,                64, int8, "e0 e1 e2 l4 l5", "e0 e1 l4 l5")    \
  X(mfma_f32_16x16x32_fp8_fp8,           64, fp8,  "e0 e1 e2 l4 l5", "e0 e1 l4 l5")    \
  X(mfma_f32_16x16x32_bf8_bf8,           64, bf8,  "e0 e1 e2 l4 l5", "e0 e1 l4 l5")    \
  X(mfma_f32_16x16x32_f16,               64, fp16, "e0 e1 e2 l4 l5", "e0 e1 l4 l5")    \
  X(mfma_f32_16x16x32_bf16,              64, bf16, "e0 e1 e2 l4 l5", "e0 e1 l4 l5")    \
  X(mfma_i32_16x16x64_i8,                64, int8, "e0 e1 e2 e3 l4 l5", "e0 e1 l4 l5") \
  X(wmma_f32_16x16x16_f16_w32,           32, fp16, "e0 e1 e2 e3",    "l4 e0 e1 e2")    \
  X(wmma_f32_16x16x16_bf16_w32,          32, bf16, "e0 e1 e2 e3",    "l4 e0 e1 e2")    \
  X(wmma_i32_16x16x16_iu8_w32,           32, int8, "e0 e1 e2 e3",    "l4 e0 e1 e2")    \
  X(wmma_f32_16x16x16_f16_w32_gfx12,     32, fp16, "e0 e1 l4 e2",    "e0 e1 e2 l4")    \
  X(wmma_f32_16x16x16_bf16_w32_gfx12,    32, bf16, "e0 e1 l4 e2",    "e0 e1 e2 l4")    \
  X(wmma_i32_16x16x16_iu8_w32_gfx12,     32, int8, "e0 e1 e2 l4",    "e0 e1 e2 l4")    \
  X(wmma_f32_16x16x16_fp8_fp8_w32_gfx12, 32, fp8,  "e0 e1 e2 l4",    "e0 e1 e2 l4")    \
  X(wmma_f32_16x16x16_bf8_bf8_w32_gfx12, 32, bf8,  "e0 e1 e2 l4",    "e0 e1 e2 l4")
// clang-format on

namespace simulator {

enum class Instruction {
#define SIMULATOR_ENUMERATOR(name, ...) name,
  SIMULATOR_MATRIX_INSTRUCTIONS(SIMULATOR_ENUMERATOR)
#undef SIMULATOR_ENUMERATOR
};

}  // namespace simulator
