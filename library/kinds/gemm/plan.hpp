// Fits one matrix product to a GPU instance, and launches it.
#pragma once

#include "ck/host/products.hpp"
#include "kinds/gemm/arguments.hpp"

namespace ck::gemm_kind {

using namespace host;

inline constexpr const char* layout_names = "mk_kn,mk_nk,km_kn,km_nk";
inline constexpr unsigned mk_layouts = 0b0011, kn_layouts = 0b0101;

struct Facts : ProductFacts {
  int statistics;
  int tensor_copy;  // whether the kernel stays resident, and is fed by the tensor copy engine

  explicit Facts(const Record& record)
      : ProductFacts(record),
        statistics(record.number("statistics")),
        tensor_copy(record.number("tensor_copy")) {}

  size_t argument_bytes() const {
    return tensor_copy ? sizeof(TensorMapGemmLaunch) : sizeof(GemmLaunch);
  }
  int launch_shared_bytes() const {
    return tensor_copy ? persistent_shared_bytes(tile_m, tile_n, k_bytes, stages) : shared_bytes();
  }
};

// An input as lines along the axis that the instance's layout takes to be contiguous.
struct Lines {
  const MatrixOperand& operand;
  bool along_k;
  index_t length, count;
  offset_t element_stride, line_stride;
  int bits;
};

inline Lines lines_of_a(const GemmArguments& gemm, const Facts& facts) {
  const MatrixOperand& a = gemm.a;
  if (mk_layouts >> facts.layout & 1) {
    return {a, true, gemm.k, gemm.m, a.column_stride, a.row_stride, facts.a_bits};
  }
  return {a, false, gemm.m, gemm.k, a.row_stride, a.column_stride, facts.a_bits};
}

inline Lines lines_of_b(const GemmArguments& gemm, const Facts& facts) {
  const MatrixOperand& b = gemm.b;
  if (kn_layouts >> facts.layout & 1) {
    return {b, false, gemm.n, gemm.k, b.column_stride, b.row_stride, facts.b_bits};
  }
  return {b, true, gemm.k, gemm.n, b.row_stride, b.column_stride, facts.b_bits};
}

// Whether every line starts at a multiple of `width` elements from an aligned address.
inline bool starts_aligned(const MatrixOperand& operand, offset_t line_stride, int width) {
  return chunk_aligned(operand.data) &&
         (line_stride | operand.outer_stride | operand.inner_stride) % width == 0;
}

inline const char* input_rejection(const Lines& lines, bool tensor_copy) {
  const int width = chunk_elements(lines.bits);
  if (lines.element_stride != 1) return " is not contiguous along its layout's axis";
  if (!starts_aligned(lines.operand, lines.line_stride, width)) {
    return "'s address or a stride is not a multiple of 16 bytes";
  }
  if (!tensor_copy) {
    return lines.length % width ? "'s contiguous axis is not a multiple of 16 bytes long" : nullptr;
  }
  const offset_t strides[] = {lines.line_stride, lines.operand.outer_stride,
                              lines.operand.inner_stride};
  for (const offset_t stride : strides) {
    if (stride < 0 || stride >= (8ll << 40) / lines.bits) {
      return " has a stride that is negative, or 2^40 bytes or more";
    }
  }
  if (lines.count == 1 || lines.line_stride >= lines.length) return nullptr;
  return lines.line_stride == 0 ? " is broadcast within a matrix" : " has lines that overlap";
}

inline bool wide_output(const GemmArguments& gemm, const Facts& facts) {
  const int width = epilogue_width(facts.output_bits);
  const auto wide = [width](const MatrixOperand& operand) {
    return !operand.data ||
           (operand.column_stride == 1 && starts_aligned(operand, operand.row_stride, width));
  };
  return wide(gemm.e) && wide(gemm.d0) && wide(gemm.d1) && gemm.n % width == 0;
}

// An axis that is broadcast, or of length one, has size one and any legal stride.
inline TensorMapRequest tensor_map(const Lines& lines, const GemmArguments& gemm, int tile_rows,
                                   const Facts& facts) {
  const uint32_t line = 8 * facts.k_bytes / lines.bits;
  TensorMapRequest request{lines.operand.data,
                           4,
                           {uint64_t(lines.length)},
                           {},
                           {line, lines.along_k ? uint32_t(tile_rows) : line, 1, 1}};
  const offset_t strides[] = {lines.line_stride, lines.operand.inner_stride,
                              lines.operand.outer_stride};
  const index_t sizes[] = {lines.count, gemm.batch_inner, gemm.batch / gemm.batch_inner};
  for (int axis = 0; axis < 3; ++axis) {
    request.size[axis + 1] = strides[axis] ? sizes[axis] : 1;
    request.stride_bytes[axis] = strides[axis] ? strides[axis] * lines.bits / 8 : chunk_bytes;
  }
  return request;
}

inline Fit fit(const GemmArguments& gemm, const Facts& facts, const Gpu& gpu) {
  if (facts.vector_bytes) {
    if (gemm.k == 0) return rejected("k is zero");
    if (const char* why = input_rejection(lines_of_a(gemm, facts), facts.tensor_copy)) {
      return rejected(why, "a");
    }
    if (const char* why = input_rejection(lines_of_b(gemm, facts), facts.tensor_copy)) {
      return rejected(why, "b");
    }
  }
  const double tiles = double(facts.tile_count(gemm.m, gemm.n)) * gemm.batch;
  return facts.fit_gpu(tiles, gemm.k, facts.launch_shared_bytes(), gpu);
}

inline void launch(const GemmArguments& gemm, const Facts& facts, const Gpu& gpu,
                   Launcher& launcher) {
  TensorMapGemmLaunch record;
  GemmLaunch& product = record.product;
  product = {gemm,
             facts.tile_grid(gemm.m, gemm.n),
             Divisor::of(gemm.batch_inner),
             index_t(facts.tile_count(gemm.m, gemm.n) * gemm.batch),
             wide_output(gemm, facts),
             {}};
  Grid grid{product.tiles, facts.threads, facts.launch_shared_bytes()};
  const auto run = [&](const auto& arguments) {
    if (!facts.statistics) return launcher.launch(grid, arguments);
    launch_in_parts(launcher, grid, arguments, product.partials, gemm.m,
                    ceil_div(gemm.n, least_statistics_columns), 2 * sizeof(float));
  };
  if (!facts.tensor_copy) return run(product);
  launcher.encode_tensor_map(tensor_map(lines_of_a(gemm, facts), gemm, facts.tile_m, facts),
                             &record.a);
  launcher.encode_tensor_map(tensor_map(lines_of_b(gemm, facts), gemm, facts.tile_n, facts),
                             &record.b);
  grid.blocks = min(grid.blocks, gpu.compute_units);
  run(record);
}

}  // namespace ck::gemm_kind
