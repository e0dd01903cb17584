// Pooling on the CPU. The vectors run along the channels: an image that is not channels-last is
// transposed on the way in and out, a line at a time. `Rule` is as in largest.hpp.
#pragma once

#include "arguments.hpp"
#include "ck/cpu/kernel.hpp"

namespace ck::cpu {

template <class P, class Rule>
class Pooling {
  using T = typename P::input0;
  using Real = real_t<T>;
  static constexpr index_t capacity = 4096;  // elements in each of three buffers
  static constexpr bool may_locate = requires { P::operand::indices; };

 public:
  using Arguments = PoolArguments;

  static void run(const Arguments& pool, Context& context) {
    const PoolAxis& breadth = pool.axes[2];
    const index_t band = min(pool.channels, pool.channels_last ? 256 : 32);
    const index_t length =
        min<index_t>(max(capacity / band / breadth.stride, 1), breadth.output.value);
    const index_t bands = ceil_div(pool.channels, band);
    const index_t pieces = ceil_div<index_t>(breadth.output.value, length);
    const index_t depth = pool.axes[0].output.value, height = pool.axes[1].output.value;
    offset_t work = band * length;
    for (const PoolAxis& axis : pool.axes) work *= axis.most_taps.value;
    for_each_item(
        context, offset_t(pool.batch) * bands * depth * height * pieces, work,
        3 * capacity * sizeof(Real), [&](offset_t index, void* scratch) {
          const auto take = [&index](index_t count) {
            const index_t part = index_t(index % count);
            return index /= count, part;
          };
          const Range xs = range_at(offset_t(take(pieces)) * length, length, breadth.output.value);
          const index_t y = take(height), z = take(depth);
          const Range channels = range_at(offset_t(take(bands)) * band, band, pool.channels);
          Pooling{pool, context, index_t(index), z, y, xs, channels, static_cast<Real*>(scratch)}
              .run();
        });
  }

  // One task: some windows of one line of the result, in a band of channels.
  const Arguments& pool;
  const Context& context;
  index_t image, z, y;
  Range xs, channels;
  Real* totals;  // laid out as (window, channel), as the places are

 private:
  Real* stage() const { return totals + capacity; }
  index_t* places() const { return reinterpret_cast<index_t*>(totals + 2 * capacity); }
  bool locates() const { return may_locate && pool.indices.data; }

  // Positions by channels.
  template <class Element>
  Block<Element> block(const PoolOperand& of, index_t at_z, index_t at_y, offset_t at_x) const {
    return {of.at<Element>(image, index_t(channels.first), at_z, at_y, index_t(at_x)), of.stride[4],
            of.stride[1]};
  }

  void run() const {
    const PoolAxis& breadth = pool.axes[2];
    const Taps zs = pool.axes[0].taps(z), ys = pool.axes[1].taps(y);
    const index_t count = channels.count;
    const Real identity = Rule::identity;
    copy(context, Block<const Real>{&identity, 0, 0}, Block<Real>{totals, 0, 1}, 1,
         xs.count * count);
    for (index_t i = 0; locates() && i < xs.count; ++i) {
      const index_t origin =
          pool.position(zs.first, ys.first, breadth.taps(index_t(xs.first) + i).first);
      for (index_t c = 0; c < count; ++c) places()[i * count + c] = origin;
    }
    const offset_t span = offset_t(breadth.window - 1) * breadth.dilation.value + 1;
    const offset_t begin = max(breadth.start(index_t(xs.first)), 0);
    const offset_t end =
        min<offset_t>(breadth.start(index_t(xs.first) + xs.count - 1) + span, breadth.input);
    // What needs no staging is taken in one go.
    const index_t step =
        is_same<T, Real> && pool.x.stride[1] == 1 ? breadth.input : capacity / count;
    for (index_t tap = 0; tap < zs.count * ys.count; ++tap) {
      const index_t from_z = zs.first + tap / ys.count * pool.axes[0].dilation.value;
      const index_t from_y = ys.first + tap % ys.count * pool.axes[1].dilation.value;
      for (offset_t first = begin; first < end; first += step) {
        const Range line = range_at(first, step, end);
        const Block<const Real> x = staged(context, block<const T>(pool.x, from_z, from_y, first),
                                           line.count, count, stage());
        vectorized(context, [&]() CK_ALWAYS_INLINE {
          if constexpr (may_locate) {
            if (locates()) return take<true>(x, line, pool.position(from_z, from_y, 0));
          }
          take<false>(x, line, 0);
        });
      }
    }
    vectorized(context, [&, count]() CK_ALWAYS_INLINE {
      for (index_t i = 0; i < xs.count; ++i) {
        const auto finish = Rule::finisher(pool, z, y, index_t(xs.first) + i);
        Real* const own = totals + i * count;
        for (index_t c = 0; c < count; ++c) own[c] = finish(own[c]);
      }
    });
    copy(context, Block<const Real>{totals, count, 1}, block<T>(pool.out, z, y, xs.first), xs.count,
         count);
    if (!locates()) return;
    copy(context, Block<const index_t>{places(), count, 1},
         block<dtype::int64>(pool.indices, z, y, xs.first), xs.count, count);
  }

  // Takes the taps that lie in a part of one line of the image.
  template <bool Locates>
  CK_INLINE void take(const Block<const Real> x, const Range line, index_t line_position) const {
    const PoolAxis breadth = pool.axes[2];
    const index_t count = channels.count, begin = index_t(line.first);
    for (index_t i = 0; i < xs.count; ++i) {
      const Taps taps = breadth.taps(index_t(xs.first) + i, begin, begin + line.count);
      Real* const own = totals + i * count;
      index_t* const own_places = places() + i * count;
      for (index_t tap = 0; tap < taps.count; ++tap) {
        const index_t at = taps.first + tap * breadth.dilation.value;
        const Real* const values = part_from(x, at - begin, 0).data;
        CK_INDEPENDENT
        for (index_t c = 0; c < count; ++c) {
          if constexpr (Locates) {
            const index_t mask = -index_t(Rule::replaces(own[c], values[c]));
            own_places[c] = ((line_position + at) & mask) | (own_places[c] & ~mask);
          }
          own[c] = Rule::combine(own[c], values[c]);
        }
      }
    }
  }
};

}  // namespace ck::cpu
