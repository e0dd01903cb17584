// Softmax along a row. The largest value is subtracted first, so nothing overflows.
#pragma once

#include "ck/tile/partials.hpp"
#include "kinds/rows/teams.hpp"

namespace ck::ops {

template <class P>
struct softmax : tile::RowKernel<P> {
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  using Values = typename tile::RowKernel<P>::Values;
  static constexpr int width = tile::RowKernel<P>::width;

  // One instruction, which skips NaN. A NaN still reaches every result, through the sum.
  struct Largest {
    static constexpr Real identity = -infinity<Real>;
    CK_INLINE float operator()(float a, float b) const { return __builtin_fmaxf(a, b); }
    CK_INLINE double operator()(double a, double b) const { return __builtin_fmax(a, b); }
  };

  static CK_INLINE void run(const RowLaunch& launch, arch::Shared shared) {
    const tile::RowTeam<P> team(launch, shared);
    if constexpr (P::items == 0) {
      run_long(team);
    } else {
      const tile::HeldRow<P> row(team, P::operand::x);
      const auto out = team.template view<typename P::output>(P::operand::out);
      const Real largest = row.total(Largest{}, [](Real x) CK_ALWAYS_INLINE { return x; });
      const auto weight = [=](Real x) CK_ALWAYS_INLINE { return fast_exp(x - largest); };
      const Real factor = reciprocal(row.total(Sum<Real>{}, weight));
      row.each([&](index_t column, auto x) CK_ALWAYS_INLINE {
        out.store(column, map(weight, x) * broadcast<width>(factor));
      });
    }
  }

 private:
  // The loads that a thread has under way.
  static constexpr int depth = sizeof(Real) > 4 ? 2 : width > 1 ? 4 : 32 / sizeof(T);

  // The weights of some values add up to sum * exp(largest).
  struct Weights {
    Real largest = Largest::identity, sum = 0;

    // Gives what to subtract from further values, none of which is above `bound`.
    CK_INLINE Real make_room(Real bound) {
      const Real next = Largest{}(largest, bound), base = next == Largest::identity ? 0 : next;
      sum *= fast_exp(largest - base);
      largest = next;
      return base;
    }
  };

  // Reads the row twice. If it is cut into segments, each reading is a launch.
  static CK_INLINE void run_long(tile::RowTeam<P> team) {
    const Partials& partials = team.launch.partials;
    auto x = team.template view<T>(P::operand::x);
    auto out = team.template view<T>(P::operand::out);
    // Vectors cover the aligned middle of the row. A few lanes each have an element of its ends.
    const index_t length = team.launch.rows.length;
    const index_t head = -(unsigned long long)x.data / sizeof(T) % width;
    const index_t middle = (length - head) / width * width;
    const index_t odd = team.lane < head ? team.lane - head : team.lane - head + middle;
    const bool has_odd = width > 1 && team.segment == 0 && team.end > 0 && odd < length - head;
    x.data += head, out.data += head, team.end = min(team.end, middle);
    const T loaded = arch::load_global_ahead<T>(x.data + odd, has_odd);
    Weights own;
    const index_t segments = partials.finishing ? team.launch.segments.value : 0;
    CK_NO_UNROLL
    for (index_t i = team.lane; i < segments; i += team.lanes) {
      const auto part = arch::load_global<Weights>(tile::partial<Weights>(partials, i, team.row));
      const Real base = own.make_room(part.largest);
      own.sum += part.sum * fast_exp(part.largest - base);
    }
    const index_t end = partials.finishing ? 0 : team.end;
    CK_NO_UNROLL
    for (index_t column = team.begin; column < end; column += depth * team.step()) {
      const auto values = load(team, x, column);
      const Real base = own.make_room(
          fold(Largest{},
               map([](const Values& v) CK_ALWAYS_INLINE { return fold(Largest{}, v); }, values)));
      CK_UNROLL
      for (int i = 0; i < depth * width; ++i)
        own.sum += fast_exp(values[i / width][i % width] - base);
    }
    if (has_odd && !partials.finishing) {
      const Real base = own.make_room(widen(loaded));
      own.sum += fast_exp(widen(loaded) - base);
    }
    own.make_room(team.total(own.largest, Largest{}));
    own.sum = team.total(own.sum, Sum<Real>{});
    if (partials.data && !partials.finishing) {
      if (team.leader)
        arch::store_global(tile::partial<Weights>(partials, team.segment, team.row), own);
      return;
    }
    const Real factor = reciprocal(own.sum);
    const auto share = [&](Real x) CK_ALWAYS_INLINE { return fast_exp(x - own.largest) * factor; };
    arch::store_global_if(out.data + odd, convert<T>(share(widen(loaded))), has_odd);
    CK_NO_UNROLL
    for (index_t column = team.begin; column < team.end; column += depth * team.step()) {
      const auto values = load(team, x, column);
      CK_UNROLL
      for (int i = 0; i < depth; ++i) {
        const index_t at = column + i * team.step();
        arch::store_global_if(out.at(at), convert_each<typename P::output>(map(share, values[i])),
                              at < team.end);
      }
    }
  }

  // Past the end, values have no weight.
  static CK_INLINE Vector<Values, depth> load(const tile::RowTeam<P>& team,
                                              const tile::RowView<T, width>& x, index_t column) {
    Vector<Vector<T, width>, depth> loads;
    Vector<Values, depth> values;
    CK_UNROLL
    for (int i = 0; i < depth; ++i) {
      const index_t at = column + i * team.step();
      loads[i] = arch::load_global_ahead<Vector<T, width>>(x.at(at), at < team.end);
    }
    CK_UNROLL
    for (int i = 0; i < depth; ++i) {
      const bool inside = column + i * team.step() < team.end;
      values[i] = inside ? convert_each<Real>(loads[i]) : broadcast<width>(Largest::identity);
    }
    return values;
  }
};

}  // namespace ck::ops
