// Fits a row op to a GPU instance, and launches it.
#pragma once

#include "ck/host/launches.hpp"
#include "kinds/rows/arguments.hpp"

namespace ck::rows_kind {

using namespace host;

struct Problem {
  RowArguments rows;
  const Op* op;
  unsigned along_rows;  // a bit for each slot that has a value for each element of a row
  bool maps;            // no element depends on another, so a row may be cut anywhere
  bool partial_sums;    // the kernel can take a row in segments, and finish them afterwards
  bool two_passes;  // or can leave two numbers for each, and go over them again in a second launch
  bool odd_rows;    // or can load the aligned middle of a row in vectors
};

struct Facts {
  int threads, vector_bytes, items;
  int across;       // a load takes an element of each of several rows
  int bits, width;  // of an element of the first input, and the elements of one load

  explicit Facts(const Record& record)
      : threads(record.number("threads")),
        vector_bytes(record.number("vector_bytes")),
        items(record.number("items")),
        across(record.number("across")),
        bits(record.bits[1]),
        width(max(8 * vector_bytes / bits, 1)) {}

  size_t argument_bytes() const { return sizeof(RowLaunch); }
};

// Whether loads along `dense` are contiguous and aligned.
inline bool in_vectors(const RowOperand& operand, const RowArguments& rows, int dense,
                       const Facts& facts) {
  for (int axis = 0; axis < rows.rank; ++axis) {
    if (axis != dense && operand.stride[axis] % facts.width) return false;
  }
  return operand.stride[dense] == 1 && uintptr_t(operand.data) % facts.vector_bytes == 0;
}

// The rows of one load count as one.
inline Problem bundled(Problem problem, const Facts& facts) {
  if (!facts.across) return problem;
  RowArguments& rows = problem.rows;
  rows.rows /= facts.width;
  rows.shape[rows.outer_rank - 1] /= facts.width;
  for (RowOperand& operand : rows.operands) operand.stride[rows.outer_rank - 1] *= facts.width;
  return problem;
}

inline Fit fit_across(const RowArguments& rows, const Facts& facts) {
  const int dense = rows.outer_rank - 1;
  if (dense >= 0 && rows.shape[dense] % facts.width == 0 &&
      in_vectors(rows.first_input(), rows, dense, facts)) {
    // In a small problem, more threads with one row each are done sooner.
    return {double(rows.rows) * rows.length < 1 << 20 ? 5.0 : 2.0 + 1.0 / facts.width};
  }
  return rejected("the rows do not lie side by side, in aligned multiples of one load");
}

// Whether the rows are contiguous, long enough for eight lanes, and those of the result as far from
// aligned as the input's.
inline bool aligned_alike(const RowArguments& rows, int width) {
  const RowOperand &x = rows.first_input(), &out = rows.result();
  for (int axis = 0; axis < rows.outer_rank; ++axis) {
    if ((x.stride[axis] - out.stride[axis]) % width) return false;
  }
  return rows.length >= 8 * width && x.stride[rows.rank - 1] == 1 &&
         out.stride[rows.rank - 1] == 1 &&
         (uintptr_t(x.data) - uintptr_t(out.data)) % chunk_bytes == 0;
}

inline Fit fit_vectors(const Problem& problem, const Facts& facts) {
  const RowArguments& rows = problem.rows;
  if (facts.across) return fit_across(rows, facts);
  if (facts.items && rows.length > facts.threads * facts.items * facts.width) {
    return rejected("a row is too long to hold in registers");
  }
  const Fit in_chunks{facts.items ? 1.0 : 2.0};
  if (problem.odd_rows && facts.width > 1 && aligned_alike(rows, facts.width)) return in_chunks;
  if (rows.shape[rows.rank - 1] % facts.width) {
    return rejected("a row is not a multiple of 16 bytes long");
  }
  // Rows that lie side by side are better served by threads that do so too.
  if (facts.width == 1)
    return {magnitude(rows.first_input().stride[rows.rank - 1]) <= 1 ? 3.0 : 5.0};
  for (int i = 1; i <= problem.op->operand_count; ++i) {
    const int slot = i % problem.op->operand_count;  // the inputs first
    const RowOperand& operand = rows.operands[slot];
    const bool repeats = problem.maps && !facts.items && operand.stride[rows.outer_rank] == 0;
    if (!(problem.along_rows >> slot & 1) || repeats) continue;
    if (in_vectors(operand, rows, rows.rank - 1, facts)) continue;
    return rejected("'s rows are not contiguous, or do not start at multiples of 16 bytes",
                    problem.op->operands[slot].name);
  }
  return in_chunks;
}

// How the workgroups share out the rows.
struct Teams {
  bool across_rows;
  int lanes_log2;
  index_t row_blocks, segments, segment_length;
};

inline Teams teams_of(const Problem& problem, const Facts& facts, const Gpu& gpu) {
  const RowArguments& rows = problem.rows;
  const int width = facts.across ? 1 : facts.width;
  const int streamed = problem.two_passes && width == 1 ? 256 / facts.bits
                       : problem.partial_sums           ? 8
                                                        : 4;
  const int loads_per_thread = facts.items ? facts.items : streamed;
  const index_t loads = rows.length / width;
  const int threads_log2 = ceil_log2(facts.threads);
  // A thread that loads single elements needs more of them to pay for its start, if the GPU is
  // full.
  const double share = double(rows.rows) * loads / (1024 * gpu.compute_units);
  const int most = problem.partial_sums && facts.width == 1 ? int(min(share, 32.0)) : 0;
  const int enough_lanes = ceil_log2(ceil_div(loads, max(loads_per_thread, most)));

  Teams teams{};
  const offset_t* stride = (problem.maps ? rows.result() : rows.first_input()).stride;
  const offset_t next_row = rows.outer_rank ? magnitude(stride[rows.outer_rank - 1]) : 0;
  teams.across_rows = facts.across || (width == 1 && !facts.items && next_row != 0 &&
                                       next_row < magnitude(stride[rows.rank - 1]));
  // A short row gets as many lanes as share one line of the cache.
  const int coalesced = min(ceil_log2(loads), facts.vector_bytes || problem.partial_sums ? 3 : 5);
  teams.lanes_log2 =
      teams.across_rows
          ? min(enough_lanes,
                threads_log2 - min(ceil_log2(rows.rows), facts.vector_bytes == chunk_bytes ? 4 : 5))
          : min(max(enough_lanes, coalesced), threads_log2);
  teams.row_blocks = ceil_div(rows.rows, facts.threads >> teams.lanes_log2);

  const index_t shortest = loads_per_thread * width << teams.lanes_log2;
  teams.segment_length = problem.maps ? shortest : max(rows.length, 1);
  const index_t wanted = problem.partial_sums ? 8 * gpu.compute_units / teams.row_blocks : 1;
  if (wanted > 1) {
    teams.segment_length = max(ceil_div(ceil_div(rows.length, wanted), shortest), 2) * shortest;
  }
  if (problem.two_passes && !facts.items && rows.length > 3 * shortest) {
    const index_t parts = max(8 * gpu.compute_units / teams.row_blocks / 2, 1);
    teams.segment_length = round_up(ceil_div(rows.length, parts), shortest);
  }
  teams.segments = max(ceil_div(rows.length, teams.segment_length), 1);
  return teams;
}

inline Fit fit(const Problem& problem, const Facts& facts, const Gpu& gpu) {
  const Fit verdict = facts.vector_bytes ? fit_vectors(problem, facts) : Fit{4};
  if (verdict.rejection) return verdict;
  const Teams teams =
      facts.across ? teams_of(bundled(problem, facts), facts, gpu) : teams_of(problem, facts, gpu);
  const double blocks = double(teams.row_blocks) * teams.segments;
  return launchable(blocks, facts.threads) ? verdict : too_many_blocks;
}

inline void launch_rows(const Problem& problem, const Facts& facts, const Gpu& gpu,
                        Launcher& launcher) {
  const RowArguments& rows = problem.rows;
  const Teams teams = teams_of(problem, facts, gpu);
  RowLaunch record{rows,
                   {},
                   Divisor::of(teams.segments),
                   teams.segment_length,
                   teams.lanes_log2,
                   teams.across_rows,
                   {}};
  for (int axis = 0; axis < rows.rank; ++axis) record.shape[axis] = Divisor::of(rows.shape[axis]);
  const Grid grid{teams.row_blocks * teams.segments, facts.threads};
  const size_t sum_bytes = accumulator_bytes(facts.bits) * (facts.across ? facts.width : 1);
  if (teams.segments > 1 && problem.partial_sums) {
    return launch_in_parts(launcher, grid, record, record.partials, rows.rows, teams.segments,
                           sum_bytes);
  }
  if (teams.segments > 1 && problem.two_passes) {
    record.partials = {launcher.workspace(2 * sum_bytes * rows.rows * teams.segments), rows.rows, 0,
                       0};
    launcher.launch(grid, record);
    record.partials.finishing = 1;
  }
  launcher.launch(grid, record);
}

inline void launch(const Problem& problem, const Facts& facts, const Gpu& gpu, Launcher& launcher) {
  if (facts.across) return launch_rows(bundled(problem, facts), facts, gpu, launcher);
  launch_rows(problem, facts, gpu, launcher);
}

}  // namespace ck::rows_kind
