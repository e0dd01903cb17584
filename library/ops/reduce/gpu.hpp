// Sum, mean, max or min of each row. Few long rows are cut into segments, whose partial results a
// second launch combines.
#pragma once

#include "ck/tile/partials.hpp"
#include "kinds/rows/teams.hpp"

namespace ck::ops {

// A load takes an element of each of several rows, which the launch counts as one.
template <class P>
concept LoadsAcross = P::across != 0;

template <class P>
struct reduce : tile::RowKernel<P> {
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  static constexpr int width = tile::RowKernel<P>::width, results = LoadsAcross<P> ? width : 1;
  using Totals = Vector<Real, results>;
  static constexpr int shared_bytes = P::threads * sizeof(Totals);

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const RowArguments& rows = launch.rows;
    const auto reduction = Reduction(rows.parameters[P::parameter::reduction]);
    const tile::RowTeam<P, LoadsAcross<P> ? 1 : width> team(launch, shared);
    Totals totals;
    index_t row = -1;
    visit<Real>(reduction, [&](auto combine) CK_ALWAYS_INLINE {
      const auto each = [=](const Totals& a, const Totals& b)
                            CK_ALWAYS_INLINE { return map(combine, a, b); };
      if (launch.partials.finishing) {
        tile::finish<P::threads>(
            launch.partials, launch.segments.value, broadcast<results>(combine.identity), each,
            [&](index_t at, const Totals& found) CK_ALWAYS_INLINE { row = at, totals = found; });
      } else {
        totals = team.total(scan(team, combine), each, broadcast<results>(combine.identity));
        if (team.leader) row = team.row;
      }
    });
    if (row < 0) return;
    if (launch.partials.data && !launch.partials.finishing) {
      return arch::store_global(tile::partial<Totals>(launch.partials, team.segment, row), totals);
    }
    T* out = static_cast<T*>(rows.result().data) +
             tile::walk(launch, rows.result(), 0, rows.outer_rank, row);
    CK_UNROLL
    for (int i = 0; i < results; ++i) {
      arch::store_global(out, convert<T>(finish_reduction(reduction, totals[i], rows.length)));
      if (results > 1) out += rows.result().stride[rows.outer_rank - 1] / results;
    }
  }

 private:
  // Several loads are in flight at once, unless a row has three axes or more.
  template <class Team, class Combine>
  static CK_INLINE Totals scan(const Team& team, Combine combine) {
    constexpr int depth = 4;
    using Load = Vector<T, width>;
    const RowLaunch& launch = team.launch;
    const RowArguments& rows = launch.rows;
    const RowOperand& operand = rows.first_input();
    const T* const x = team.template view<T>(P::operand::x).data;
    const int axes = rows.rank - rows.outer_rank;
    const offset_t near = operand.stride[rows.rank - 1], far = operand.stride[rows.outer_rank];
    const Divisor inner = launch.shape[rows.rank - 1];
    auto totals = broadcast<width>(Combine::identity);
    index_t column = team.begin;
    CK_NO_UNROLL
    for (; axes <= 2 && column < team.end; column += depth * team.step()) {
      Load loads[depth];
      CK_UNROLL
      for (int i = 0; i < depth; ++i) {
        const auto [line, at] = inner.divide(column + i * team.step());
        loads[i] =
            arch::load_global_ahead<Load>(x + line * far + (width > results ? at : at * near),
                                          column + i * team.step() < team.end);
      }
      CK_UNROLL
      for (int i = 0; i < depth; ++i) {
        if (column + i * team.step() < team.end)
          totals = map(combine, totals, convert_each<Real>(loads[i]));
      }
    }
    CK_NO_UNROLL
    for (; column < team.end; column += team.step()) {
      const offset_t offset = tile::walk(launch, operand, rows.outer_rank, rows.rank, column);
      totals = map(combine, totals, convert_each<Real>(arch::load_global<Load>(x + offset)));
    }
    if constexpr (LoadsAcross<P>) return totals;
    if constexpr (!LoadsAcross<P>) return {fold(combine, totals)};
  }
};

}  // namespace ck::ops
