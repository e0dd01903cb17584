// Fits and launches matrix products.
#include "gpu.hpp"

namespace ck::runtime::gpu {
namespace {

// An input as lines along the axis that the instance's layout takes to be contiguous.
struct Lines {
  const MatrixOperand& operand;
  bool along_k;
  index_t length, count;
  offset_t element_stride, line_stride;
  int element_bytes;
};

Lines lines_of_a(const GemmArguments& gemm, const KernelShape& shape) {
  const MatrixOperand& a = gemm.a;
  if (shape.layout[0] == 'm') {
    return {a, true, gemm.k, gemm.m, a.column_stride, a.row_stride, shape.a_bytes};
  }
  return {a, false, gemm.m, gemm.k, a.row_stride, a.column_stride, shape.a_bytes};
}

Lines lines_of_b(const GemmArguments& gemm, const KernelShape& shape) {
  const MatrixOperand& b = gemm.b;
  if (shape.layout[3] == 'n') {
    return {b, true, gemm.k, gemm.n, b.row_stride, b.column_stride, shape.b_bytes};
  }
  return {b, false, gemm.n, gemm.k, b.column_stride, b.row_stride, shape.b_bytes};
}

// Whether every line starts at a multiple of `width` elements from an aligned address.
bool starts_aligned(const MatrixOperand& operand, offset_t line_stride, int width) {
  return chunk_aligned(operand.data) &&
         (line_stride | operand.outer_stride | operand.inner_stride) % width == 0;
}

#define CK_REJECT(text) (is_a ? "a" text : "b" text)
const char* input_rejection(const Lines& lines, bool is_a, bool tensor_map) {
  const int width = chunk_bytes / lines.element_bytes;
  if (lines.element_stride != 1) return CK_REJECT(" is not contiguous along its layout's axis");
  if (!starts_aligned(lines.operand, lines.line_stride, width)) {
    return CK_REJECT("'s address or a stride is not a multiple of 16 bytes");
  }
  if (!tensor_map) {
    return lines.length % width ? CK_REJECT("'s contiguous axis is not a multiple of 16 bytes long")
                                : nullptr;
  }
  for (const offset_t stride :
       {lines.line_stride, lines.operand.outer_stride, lines.operand.inner_stride}) {
    if (stride < 0 || stride >= (1ll << 40) / lines.element_bytes) {
      return CK_REJECT(" has a stride that is negative, or 2^40 bytes or more");
    }
  }
  if (lines.count == 1 || lines.line_stride >= lines.length) return nullptr;
  return lines.line_stride == 0 ? CK_REJECT(" is broadcast within a matrix")
                                : CK_REJECT(" has lines that overlap");
}
#undef CK_REJECT

bool wide_output(const GemmArguments& gemm, const KernelShape& shape) {
  const int width = epilogue_width(shape.output_bytes);
  for (const MatrixOperand* operand : {&gemm.e, &gemm.d0, &gemm.d1}) {
    if (!operand->data && operand != &gemm.e) continue;
    if (operand->column_stride != 1 || !starts_aligned(*operand, operand->row_stride, width)) {
      return false;
    }
  }
  return gemm.n % width == 0;
}

// An axis that is broadcast, or of length one, has size one and any legal stride.
TensorMapRequest tensor_map(const Lines& lines, const GemmArguments& gemm, int tile_rows,
                            const KernelShape& shape) {
  const std::uint32_t line = shape.k_bytes / lines.element_bytes;
  TensorMapRequest request{lines.operand.data,
                           4,
                           {std::uint64_t(lines.length)},
                           {},
                           {line, lines.along_k ? std::uint32_t(tile_rows) : line, 1, 1}};
  const offset_t strides[] = {lines.line_stride, lines.operand.inner_stride,
                              lines.operand.outer_stride};
  const index_t sizes[] = {lines.count, gemm.batch_inner, gemm.batch / gemm.batch_inner};
  for (int axis = 0; axis < 3; ++axis) {
    request.size[axis + 1] = strides[axis] ? sizes[axis] : 1;
    request.stride_bytes[axis] = strides[axis] ? strides[axis] * lines.element_bytes : chunk_bytes;
  }
  return request;
}

int shared_bytes(const KernelShape& shape) {
  return shape.family == "wgmma"
             ? persistent_shared_bytes(shape.tile_m, shape.tile_n, shape.k_bytes, shape.stages)
             : dynamic_shared_bytes(shape);
}

}  // namespace

Fit fit(const GemmArguments& gemm, const KernelShape& shape, const GpuShape& gpu) {
  if (shape.vector_bytes) {
    if (gemm.k == 0) return {"k is zero", 0};
    const bool tensor_map = shape.family == "wgmma";
    const char* rejection = input_rejection(lines_of_a(gemm, shape), true, tensor_map);
    if (!rejection) rejection = input_rejection(lines_of_b(gemm, shape), false, tensor_map);
    if (rejection) return {rejection, 0};
  }
  const double tiles = double(tile_count(gemm.m, gemm.n, shape)) * gemm.batch;
  return fit_product(tiles, gemm.k, shared_bytes(shape), shape, gpu);
}

void launch(const GemmArguments& gemm, const KernelShape& shape, const GpuShape& gpu,
            Launcher& launcher) {
  TensorMapGemmLaunch record;
  GemmLaunch& product = record.product;
  product = {gemm,
             tile_grid(gemm.m, gemm.n, shape),
             Divisor::of(gemm.batch_inner),
             index_t(tile_count(gemm.m, gemm.n, shape) * gemm.batch),
             wide_output(gemm, shape),
             {}};
  if (shape.statistics) {
    const std::size_t parts = ceil_div(gemm.n, least_statistics_columns);
    product.partials.data = launcher.workspace(parts * gemm.m * 2 * sizeof(float));
  }

  const void* arguments = &product;
  index_t blocks = product.tiles;
  if (shape.family == "wgmma") {
    launcher.encode_tensor_map(tensor_map(lines_of_a(gemm, shape), gemm, shape.tile_m, shape),
                               &record.a);
    launcher.encode_tensor_map(tensor_map(lines_of_b(gemm, shape), gemm, shape.tile_n, shape),
                               &record.b);
    arguments = &record;
    blocks = min(blocks, gpu.compute_units);
  }
  launcher.launch(blocks, shape.threads, shared_bytes(shape), arguments, gpu_argument_bytes(shape));
  if (shape.statistics) {
    product.partials.finishing = 1;
    launcher.launch(ceil_div(gemm.m, shape.threads), shape.threads, 0, arguments,
                    gpu_argument_bytes(shape));
  }
}

}  // namespace ck::runtime::gpu
