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
};

struct Facts {
  int threads, vector_bytes, items;
  int bits, width;  // of an element of the first input, and the elements of one load

  explicit Facts(const Record& record)
      : threads(record.number("threads")),
        vector_bytes(record.number("vector_bytes")),
        items(record.number("items")),
        bits(record.bits[1]),
        width(max(8 * vector_bytes / bits, 1)) {}

  size_t argument_bytes() const { return sizeof(RowLaunch); }
};

inline bool in_vectors(const RowOperand& operand, const RowArguments& rows, int width) {
  for (int axis = 0; axis < rows.outer_rank; ++axis) {
    if (operand.stride[axis] % width) return false;
  }
  return operand.stride[rows.outer_rank] == 1 && chunk_aligned(operand.data);
}

inline Fit fit_vectors(const Problem& problem, const Facts& facts) {
  const RowArguments& rows = problem.rows;
  if (rows.rank != rows.outer_rank + 1) return rejected("the reduced axes do not merge into one");
  if (rows.length % facts.width) return rejected("a row is not a multiple of 16 bytes long");
  if (facts.items && rows.length > facts.threads * facts.items * facts.width) {
    return rejected("a row is too long to hold in registers");
  }
  for (int i = 1; i <= problem.op->operand_count; ++i) {
    const int slot = i % problem.op->operand_count;  // the inputs first
    const RowOperand& operand = rows.operands[slot];
    const bool repeats = problem.maps && !facts.items && operand.stride[rows.outer_rank] == 0;
    if (!(problem.along_rows >> slot & 1) || repeats) continue;
    if (in_vectors(operand, rows, facts.width)) continue;
    return rejected("'s rows are not contiguous, or do not start at multiples of 16 bytes",
                    problem.op->operands[slot].name);
  }
  return {facts.items ? 1.0 : 2.0};
}

// How the workgroups share out the rows.
struct Teams {
  bool across_rows;
  int lanes_log2;
  index_t row_blocks, segments, segment_length;
};

inline Teams teams_of(const Problem& problem, const Facts& facts, const Gpu& gpu) {
  const RowArguments& rows = problem.rows;
  const int loads_per_thread = facts.items ? facts.items : problem.partial_sums ? 8 : 4;
  const index_t loads = rows.length / facts.width;
  const int threads_log2 = ceil_log2(facts.threads);
  const int enough_lanes = ceil_log2(ceil_div(loads, loads_per_thread));

  Teams teams{};
  const offset_t* stride = (problem.maps ? rows.result() : rows.first_input()).stride;
  teams.across_rows = facts.width == 1 && rows.outer_rank > 0 && stride[rows.outer_rank - 1] != 0 &&
                      magnitude(stride[rows.outer_rank - 1]) < magnitude(stride[rows.rank - 1]);
  // A short row gets as many lanes as share one line of the cache.
  const int coalesced = min(ceil_log2(loads), facts.vector_bytes ? 3 : 5);
  teams.lanes_log2 = teams.across_rows
                         ? min(enough_lanes, threads_log2 - min(ceil_log2(rows.rows), 5))
                         : min(max(enough_lanes, coalesced), threads_log2);
  teams.row_blocks = ceil_div(rows.rows, facts.threads >> teams.lanes_log2);

  const index_t shortest = loads_per_thread * facts.width << teams.lanes_log2;
  teams.segment_length = problem.maps ? shortest : max(rows.length, 1);
  const index_t wanted = problem.partial_sums ? 8 * gpu.compute_units / teams.row_blocks : 1;
  if (wanted > 1) {
    teams.segment_length = max(ceil_div(ceil_div(rows.length, wanted), shortest), 2) * shortest;
  }
  teams.segments = max(ceil_div(rows.length, teams.segment_length), 1);
  return teams;
}

inline Fit fit(const Problem& problem, const Facts& facts, const Gpu& gpu) {
  const Fit verdict = facts.vector_bytes ? fit_vectors(problem, facts) : Fit{4};
  if (verdict.rejection) return verdict;
  const Teams teams = teams_of(problem, facts, gpu);
  const double blocks = double(teams.row_blocks) * teams.segments;
  return launchable(blocks, facts.threads) ? verdict : too_many_blocks;
}

inline void launch(const Problem& problem, const Facts& facts, const Gpu& gpu, Launcher& launcher) {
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
  if (teams.segments == 1 || !problem.partial_sums) return launcher.launch(grid, record);
  launch_in_parts(launcher, grid, record, record.partials, rows.rows, teams.segments,
                  accumulator_bytes(facts.bits));
}

}  // namespace ck::rows_kind
