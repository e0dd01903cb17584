// Fits and launches the row ops.
#include "gpu.hpp"

namespace ck::runtime::gpu {
namespace {

int ceil_log2(offset_t value) { return value <= 1 ? 0 : 64 - __builtin_clzll(value - 1); }

int width_of(const KernelShape& shape) { return max(shape.vector_bytes / shape.a_bytes, 1); }

bool in_vectors(const RowOperand& operand, const RowArguments& rows, int width) {
  for (int axis = 0; axis < rows.outer_rank; ++axis) {
    if (operand.stride[axis] % width) return false;
  }
  return operand.stride[rows.outer_rank] == 1 && chunk_aligned(operand.data);
}

const char* wide_rejection(const RowArguments& rows, const KernelShape& shape) {
  const int width = width_of(shape);
  if (rows.rank != rows.outer_rank + 1) return "the reduced axes do not merge into one";
  if (rows.length % width) return "a row is not a multiple of 16 bytes long";
  if (shape.items && rows.length > shape.threads * shape.items * width) {
    return "a row is too long to hold in registers";
  }
  const bool splats = shape.kernel == "elementwise";
  const auto fits = [&](const RowOperand& operand) {
    return (splats && operand.stride[rows.outer_rank] == 0) || in_vectors(operand, rows, width);
  };
#define CK_NOT_IN_VECTORS "'s rows are not contiguous, or do not start at multiples of 16 bytes"
  if (!fits(rows.x)) return "x" CK_NOT_IN_VECTORS;
  if (rows.y.data && !fits(rows.y)) return "y" CK_NOT_IN_VECTORS;
  if (rows.gamma.data && !fits(rows.gamma)) return "gamma" CK_NOT_IN_VECTORS;
  if (rows.beta.data && !fits(rows.beta)) return "beta" CK_NOT_IN_VECTORS;
  if (shape.kernel != "reduce" && !in_vectors(rows.out, rows, width)) {
    return "out" CK_NOT_IN_VECTORS;
  }
#undef CK_NOT_IN_VECTORS
  return nullptr;
}

// How the workgroups share out the rows.
struct Teams {
  bool across_rows;
  int lanes_log2;
  index_t row_blocks, segments, segment_length;
};

// Enough lanes for a few loads each, and for a short row as many as share one line of the cache.
int lanes_log2_along(index_t loads, int loads_per_thread, const KernelShape& shape) {
  const int coalesced = min(ceil_log2(loads), shape.vector_bytes ? 3 : 5);
  return min(max(ceil_log2(ceil_div(loads, loads_per_thread)), coalesced),
             ceil_log2(shape.threads));
}

Teams teams_of(const RowArguments& rows, const KernelShape& shape, const GpuShape& gpu) {
  const bool reduces = shape.kernel == "reduce";
  const bool maps = shape.kernel == "elementwise" || rows.mean_square.data != nullptr;
  const int width = width_of(shape), loads_per_thread = shape.items ? shape.items : reduces ? 8 : 4;
  const index_t loads = rows.length / width;

  Teams teams{};
  const offset_t* stride = (maps ? rows.out : rows.x).stride;
  teams.across_rows = width == 1 && rows.outer_rank > 0 && stride[rows.outer_rank - 1] != 0 &&
                      magnitude(stride[rows.outer_rank - 1]) < magnitude(stride[rows.rank - 1]);
  teams.lanes_log2 = teams.across_rows
                         ? min(ceil_log2(ceil_div(loads, loads_per_thread)),
                               ceil_log2(shape.threads) - min(ceil_log2(rows.rows), 5))
                         : lanes_log2_along(loads, loads_per_thread, shape);
  teams.row_blocks = ceil_div(rows.rows, shape.threads >> teams.lanes_log2);

  const index_t shortest = loads_per_thread * width << teams.lanes_log2;
  teams.segment_length = max(rows.length, 1);
  if (maps) teams.segment_length = shortest;
  if (reduces) {
    const index_t wanted = 8 * gpu.compute_units / teams.row_blocks;
    if (wanted > 1) {
      teams.segment_length = max(ceil_div(ceil_div(rows.length, wanted), shortest), 2) * shortest;
    }
  }
  teams.segments = max(ceil_div(rows.length, teams.segment_length), 1);
  return teams;
}

}  // namespace

Fit fit(const RowArguments& rows, const KernelShape& shape, const GpuShape& gpu) {
  if (const char* rejection = shape.vector_bytes ? wide_rejection(rows, shape) : nullptr) {
    return {rejection, 0};
  }
  const Teams teams = teams_of(rows, shape, gpu);
  if (!launchable(double(teams.row_blocks) * teams.segments, shape)) return {too_many_blocks, 0};
  return {nullptr, shape.items ? 1.0 : shape.vector_bytes ? 2.0 : 4.0};
}

void launch(const RowArguments& rows, const KernelShape& shape, const GpuShape& gpu,
            Launcher& launcher) {
  const Teams teams = teams_of(rows, shape, gpu);
  RowLaunch record{rows,
                   {},
                   Divisor::of(teams.segments),
                   teams.segment_length,
                   teams.lanes_log2,
                   teams.across_rows,
                   {}};
  for (int axis = 0; axis < rows.rank; ++axis) record.shape[axis] = Divisor::of(rows.shape[axis]);
  const bool in_parts = teams.segments > 1 && shape.kernel == "reduce";
  if (in_parts) {
    record.partials.data = launcher.workspace(sum_bytes(shape) * rows.rows * teams.segments);
  }
  launcher.launch(teams.row_blocks * teams.segments, shape.threads, 0, &record, sizeof record);
  if (!in_parts) return;

  record.partials.finishing = 1;
  record.segments = Divisor::of(1);
  record.segment_length = teams.segments;
  record.across_rows = 0;
  record.lanes_log2 = lanes_log2_along(teams.segments, 4, shape);
  launcher.launch(ceil_div(rows.rows, shape.threads >> record.lanes_log2), shape.threads, 0,
                  &record, sizeof record);
}

}  // namespace ck::runtime::gpu
