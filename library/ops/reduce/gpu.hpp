// Sum, mean, max or min of each row. Few long rows are cut into segments, whose partial results a
// second launch combines.
#pragma once

#include "ck/tile/partials.hpp"
#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct reduce : tile::RowKernel<P> {
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  static constexpr int width = tile::RowKernel<P>::width;

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const RowArguments& rows = launch.rows;
    const auto reduction = Reduction(rows.parameters[P::parameter::reduction]);
    const auto store = [&](index_t row, Real total) CK_ALWAYS_INLINE {
      T* const out = static_cast<T*>(rows.result().data);
      arch::store_global(out + tile::walk(launch, rows.result(), 0, rows.outer_rank, row),
                         convert<T>(finish_reduction(reduction, total, rows.length)));
    };
    if (launch.partials.finishing) {
      return visit<Real>(reduction, [&](auto combine) CK_ALWAYS_INLINE {
        tile::finish<P::threads>(launch.partials, launch.segments.value, combine.identity, combine,
                                 store);
      });
    }
    const tile::RowTeam<P> team(launch, shared);
    Real total;
    visit<Real>(reduction, [&](auto combine) CK_ALWAYS_INLINE {
      total = team.total(scan(team, combine), combine);
    });
    if (!team.leader) return;
    if (!launch.partials.data) return store(team.row, total);
    arch::store_global(tile::partial<Real>(launch.partials, team.segment, team.row), total);
  }

 private:
  // Several loads are in flight at once. Only single elements can follow a row of several axes.
  template <class Combine>
  static CK_INLINE Real scan(const tile::RowTeam<P>& team, Combine combine) {
    constexpr int depth = 4;
    using Load = Vector<T, width>;
    const RowArguments& rows = team.launch.rows;
    const auto x = team.template view<T>(P::operand::x);
    const bool one_axis = width > 1 || rows.rank == rows.outer_rank + 1;
    auto totals = broadcast<width>(Combine::identity);
    index_t column = team.begin;
    CK_NO_UNROLL
    for (; one_axis && column + (depth - 1) * team.step() < team.end;
         column += depth * team.step()) {
      Load loads[depth];
      CK_UNROLL
      for (int i = 0; i < depth; ++i) loads[i] = x.load_dense(column + i * team.step());
      CK_UNROLL
      for (int i = 0; i < depth; ++i) totals = map(combine, totals, convert_each<Real>(loads[i]));
    }
    CK_NO_UNROLL
    for (; column < team.end; column += team.step()) {
      const offset_t offset = width > 1 ? column
                                        : tile::walk(team.launch, rows.first_input(),
                                                     rows.outer_rank, rows.rank, column);
      totals = map(combine, totals, convert_each<Real>(arch::load_global<Load>(x.data + offset)));
    }
    return fold(combine, totals);
  }
};

}  // namespace ck::ops
