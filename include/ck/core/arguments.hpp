// What the runtime hands to a kernel: one validated problem, in the same form on every platform.
//
// Strides count elements and may be zero (broadcast) or negative; the stride of an axis of length
// one is zero. Pointers are aligned to their element. The result is never empty, though a summed
// axis may be. An optional operand that is absent has a null pointer.
#pragma once

namespace ck {

using index_t = int;
using offset_t = long long;

// The run-time constants of an epilogue (ck/core/epilogues.hpp says which reads which).
struct EpilogueScalars {
  double alpha;
  double beta;
  int relu;
  int zero_point;
};

// A batch of matrices. Batch entry i lies at
// (i / batch_inner) * outer_stride + (i % batch_inner) * inner_stride.
struct MatrixOperand {
  void* data;
  offset_t outer_stride;
  offset_t inner_stride;
  offset_t row_stride;
  offset_t column_stride;
};

// e[m, n] = epilogue(a[m, k] b[k, n], d0[m, n], d1[m, n]).
struct GemmArguments {
  MatrixOperand a, b, d0, d1, e;
  // Only for instances with `statistics`, whose batch is one: m contiguous values each, taken over
  // the rows of e as they are stored.
  float* mean;
  float* mean_square;
  index_t m, n, k;
  index_t batch;
  index_t batch_inner;
  EpilogueScalars scalars;
};

// Axes (n, c, d, h, w) of an image, or (k, c, z, y, x) of a filter. A convolution of fewer than
// three dimensions has leading spatial axes of length one.
struct ConvOperand {
  void* data;
  offset_t stride[5];
};

// The three kernels name their tensors as the forward pass does, and each writes one of them:
// conv_fwd the output, conv_bwd_data the input, conv_bwd_weight the weight. d0 and d1 have the
// shape of the tensor that is written.
struct ConvArguments {
  ConvOperand input, weight, output, d0, d1;
  index_t batch, groups;
  index_t in_channels, out_channels;  // of one group
  index_t input_size[3], output_size[3], filter_size[3];
  index_t stride[3], padding[3], dilation[3];
  EpilogueScalars scalars;
};

inline constexpr int max_rank = 8;

struct RowOperand {
  void* data;
  offset_t stride[max_rank];
};

// gelu is the tanh form. maximum, minimum and relu pass NaN on.
enum class Function : int {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  copy,
  negative,
  abs,
  relu,
  gelu,
  sigmoid,
  tanh,
  exp,
  sqrt,
};

constexpr bool is_binary(Function function) { return function < Function::copy; }

enum class Reduction : int { sum, mean, max, min };

// The operands of elementwise, reduce, softmax, normalize and layernorm, all broadcast to `shape`.
// Axes [0, outer_rank) count the rows and axes [outer_rank, rank) run along one row; axes that can
// be merged have been. Only reduce has more than one row axis, and its `out` has stride zero along
// them. `out` may be the very same view as `x` or `y`, except in reduce.
struct RowArguments {
  RowOperand x;
  RowOperand y;  // elementwise, for functions of two arguments; if absent, `number` stands in
  // normalize: fp32, stride zero along the row. Without mean_square, the mean is only an estimate,
  // and the kernel takes the row's own statistics.
  RowOperand mean, mean_square;
  RowOperand gamma, beta;  // normalize and layernorm: optional, of the type of x
  RowOperand out;
  index_t shape[max_rank];
  int outer_rank, rank;
  index_t rows, length;  // the products of the two parts of the shape
  Function function;
  Reduction reduction;
  double epsilon;
  double number;
};

}  // namespace ck
