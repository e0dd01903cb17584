// How the threads of a workgroup share out the rows of a row op, and combine what they find.
#pragma once

#include "ck/arch/device.hpp"
#include "ck/core/functions.hpp"
#include "ck/core/tags.hpp"
#include "kinds/rows/arguments.hpp"

namespace ck::tile {

// What an entry point needs to know of a row op.
template <class P>
struct RowKernel {
  using Launch = RowLaunch;
  using family = typename P::family;
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  static constexpr int width = max<int>(P::vector_bytes / sizeof(T), 1);
  using Values = Vector<Real, width>;
  static constexpr int threads = P::threads, shared_bytes = threads * sizeof(Real);
  // These ops wait for memory, so they want many threads more than many registers.
  static constexpr int resident_blocks = 4096 / sizeof(Real) / threads;
};

// The offset of the `index`th element, in C order, of the axes [first, last).
CK_INLINE offset_t walk(const RowLaunch& launch, const RowOperand& operand, int first, int last,
                        index_t index) {
  offset_t offset = 0;
  CK_NO_UNROLL
  for (int axis = last - 1; axis >= first; --axis) {
    const Quotient parts = launch.shape[axis].divide(index);
    offset += parts.remainder * operand.stride[axis];
    index = parts.quotient;
  }
  return offset;
}

// One row of an operand. With more than one element to a load, its stride is one or zero.
template <class T, int Width>
struct RowView {
  using Stored = Vector<T, Width>;
  T* data;  // null if the operand is absent
  offset_t stride;

  CK_INLINE T* at(index_t column) const { return data + (Width > 1 ? column : column * stride); }
  CK_INLINE Stored load_dense(index_t column) const {
    return arch::load_global<Stored>(at(column));
  }

  CK_INLINE auto load(index_t column) const {
    const bool repeated = Width > 1 && stride == 0;
    return convert_each<accumulator_t<T>>(repeated ? broadcast<Width>(arch::load_global<T>(data))
                                                   : load_dense(column));
  }

  template <class Real>
  CK_INLINE void store(index_t column, const Vector<Real, Width>& values) const {
    arch::store_global(at(column), convert_each<T>(values));
  }
};

// One thread's place in the team that works on a segment of a row. Teams past the last row stay,
// with nothing to do, because the barriers need them.
template <class P, int Columns = RowKernel<P>::width>
struct RowTeam {
  static constexpr int width = Columns;  // of one load
  using Real = typename RowKernel<P>::Real;
  const RowLaunch& launch;
  arch::Shared shared;
  int lanes, lane, lane_distance;
  index_t row, segment, begin, end;
  bool leader;

  CK_INLINE RowTeam(const RowLaunch& launch, arch::Shared shared)
      : launch(launch), shared(shared), lanes(1 << launch.lanes_log2) {
    const int thread = arch::thread_of<P::threads>();
    const int teams_log2 = __builtin_ctz(P::threads) - launch.lanes_log2, teams = 1 << teams_log2;
    const int team = launch.across_rows ? thread & (teams - 1) : thread >> launch.lanes_log2;
    lane = launch.across_rows ? thread >> teams_log2 : thread & (lanes - 1);
    lane_distance = launch.across_rows ? teams : 1;
    const Quotient block = launch.segments.divide(arch::block_index());
    row = block.quotient * teams + team;
    segment = block.remainder;
    const bool busy = row < launch.rows.rows;
    const index_t first = segment * launch.segment_length;
    begin = first + lane * width;
    end = busy ? first + min(launch.segment_length, launch.rows.length - first) : 0;
    leader = busy && lane == 0;
    if (!busy) row = 0;
  }

  // This team's row of an operand, by its P::operand::NAME. For one value a row, Width is one.
  template <class T, int Width = width>
  CK_INLINE RowView<T, Width> view(int slot) const {
    const RowOperand& operand = launch.rows.operands[slot];
    T* const data = static_cast<T*>(operand.data);
    return {data ? data + walk(launch, operand, 0, launch.rows.outer_rank, row) : nullptr,
            operand.stride[launch.rows.rank - 1]};
  }

  // The distance between one thread's loads.
  CK_INLINE int step() const { return lanes * width; }

  // Every thread of the workgroup calls this, and gets its own team's total.
  template <class Combine>
  CK_INLINE Real total(Real value, Combine combine) const {
    return total(value, combine, Combine::identity);
  }

  // For any type, of which shared memory must hold one for each thread.
  template <class Value, class Combine>
  CK_INLINE Value total(Value value, Combine combine, Value identity) const {
    const int span = lanes * lane_distance;
    int distance = lane_distance;
    CK_NO_UNROLL
    for (; distance < min(span, arch::wave_size); distance *= 2) {
      value = combine(value, arch::exchange(value, distance));
    }
    if (distance >= span) return value;
    const int thread = arch::thread_of<P::threads>();
    arch::store_shared(shared + thread * sizeof(Value), value);
    arch::barrier();
    value = identity;
    CK_NO_UNROLL
    for (int other = 0; other < span; other += distance) {
      const int source = (thread & ~(span - distance)) + other;
      value = combine(value, arch::load_shared<Value>(shared + source * sizeof(Value)));
    }
    arch::barrier();
    return value;
  }
};

// A row that is gone over several times. With `items`, a thread reads its part once and keeps it in
// registers; without, it reads it again, and the row may be of any length.
template <class P>
class HeldRow {
  using Kernel = RowKernel<P>;
  using View = RowView<typename Kernel::T, Kernel::width>;
  using Real = typename Kernel::Real;

 public:
  CK_INLINE HeldRow(const RowTeam<P>& team, int slot)
      : HeldRow(team, team.template view<typename Kernel::T>(slot)) {}

  CK_INLINE HeldRow(const RowTeam<P>& team, const View& view) : team_(team), view_(view) {
    CK_UNROLL
    for (int i = 0; i < P::items; ++i) {
      const index_t column = team.begin + i * team.step();
      held_[i] = arch::load_global_ahead<Chunk>(view_.at(column), column < team.end);
    }
  }

  // Calls body(column, values) for each of this thread's loads.
  template <class Body>
  CK_INLINE void each(Body body) const {
    if constexpr (P::items == 0) {
      CK_NO_UNROLL
      for (index_t column = team_.begin; column < team_.end; column += team_.step()) {
        body(column, convert_each<Real>(view_.load_dense(column)));
      }
    } else {
      CK_UNROLL
      for (int i = 0; i < P::items; ++i) {
        const index_t column = team_.begin + i * team_.step();
        if (column >= team_.end) break;
        body(column, convert_each<Real>(bit_cast<typename View::Stored>(held_[i])));
      }
    }
  }

  // Combines function(x) over the whole row, and each thread's `value`.
  template <class Combine, class F>
  CK_INLINE Real total(Combine combine, F function, Real value = Combine::identity) const {
    each([&](index_t, const typename Kernel::Values& x)
             CK_ALWAYS_INLINE { value = combine(value, fold(combine, map(function, x))); });
    return team_.total(value, combine);
  }

 private:
  using Chunk = typename arch::Raw<sizeof(typename View::Stored)>::type;
  const RowTeam<P>& team_;
  View view_;
  Chunk held_[max(P::items, 1)];
};

// Writes (x - mean) * factor * gamma + beta: the end of both normalize and layernorm.
template <class P>
struct NormalizedRow {
  using Kernel = RowKernel<P>;
  using T = typename Kernel::T;
  using Real = typename Kernel::Real;
  RowView<T, Kernel::width> gamma, beta, out;

  CK_INLINE explicit NormalizedRow(const RowTeam<P>& team)
      : gamma(team.template view<T>(P::operand::gamma)),
        beta(team.template view<T>(P::operand::beta)),
        out(team.template view<T>(P::operand::out)) {}

  CK_INLINE void store(index_t column, typename Kernel::Values x, Real mean, Real factor) const {
    x = (x - broadcast<Kernel::width>(mean)) * broadcast<Kernel::width>(factor);
    if (gamma.data) x = x * convert_each<Real>(gamma.load_dense(column));
    if (beta.data) x = x + convert_each<Real>(beta.load_dense(column));
    out.store(column, x);
  }
};

}  // namespace ck::tile
