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
    tile::RowTeam<P> team(launch, shared);
    View x = team.template view<T>(P::operand::x), out = team.template view<T>(P::operand::out);
    const Ends ends(team, x, out);
    if constexpr (P::items == 0) {
      run_long(team, x, out, ends);
    } else {
      const tile::HeldRow<P> row(team, x);
      const Real largest = row.total(Largest{}, itself, ends.total(Largest{}, itself));
      const auto weight = [=](Real x) CK_ALWAYS_INLINE { return fast_exp(x - largest); };
      const Real factor =
          reciprocal(row.total(Sum<Real>{}, weight, ends.total(Sum<Real>{}, weight)));
      ends.store(out, [&](Real x) CK_ALWAYS_INLINE { return weight(x) * factor; });
      row.each([&](index_t column, auto x) CK_ALWAYS_INLINE {
        out.store(column, map(weight, x) * broadcast<width>(factor));
      });
    }
  }

 private:
  using View = tile::RowView<T, width>;
  static constexpr auto itself = [](Real x) CK_ALWAYS_INLINE { return x; };

  // Vectors cover the aligned middle of a row, to which this narrows the views and the team. A few
  // lanes each have an element before it, and one after.
  class Ends {
   public:
    CK_INLINE Ends(tile::RowTeam<P>& team, View& x, View& out) {
      if constexpr (width == 1) return;
      const index_t length = team.launch.rows.length;
      const index_t head = -(unsigned long long)x.data / sizeof(T) % width;
      const index_t middle = (length - head) / width * width;
      any_ = team.segment == 0 && team.end > 0 && middle < length;
      x.data += head, out.data += head, team.end = min(team.end, middle);
      if (!any_) return;
      at_[0] = team.lane - head, at_[1] = middle + team.lane;
      has_[0] = team.lane < head, has_[1] = at_[1] < length - head;
      CK_UNROLL
      for (int i = 0; i < 2; ++i) loaded_[i] = arch::load_global_ahead<T>(x.data + at_[i], has_[i]);
    }

    template <class Combine, class F>
    CK_INLINE Real total(Combine combine, F function) const {
      if (!any_) return Combine::identity;
      const auto term = [&](int i) CK_ALWAYS_INLINE {
        return has_[i] ? function(widen(loaded_[i])) : Combine::identity;
      };
      return combine(term(0), term(1));
    }

    template <class F>
    CK_INLINE void store(const View& out, F function) const {
      if (!any_) return;
      CK_UNROLL
      for (int i = 0; i < 2; ++i)
        arch::store_global_if(out.data + at_[i], convert<T>(function(widen(loaded_[i]))), has_[i]);
    }

   private:
    bool any_ = false, has_[2] = {};
    index_t at_[2] = {};
    T loaded_[2] = {};
  };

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
  static CK_INLINE void run_long(const tile::RowTeam<P>& team, const View& x, const View& out,
                                 const Ends& ends) {
    const Partials& partials = team.launch.partials;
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
    if (!partials.finishing) {
      const Real base = own.make_room(ends.total(Largest{}, itself));
      own.sum +=
          ends.total(Sum<Real>{}, [=](Real x) CK_ALWAYS_INLINE { return fast_exp(x - base); });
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
    ends.store(out, share);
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
  static CK_INLINE Vector<Values, depth> load(const tile::RowTeam<P>& team, const View& x,
                                              index_t column) {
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
