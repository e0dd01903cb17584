// The arithmetic of a depthwise convolution.
#pragma once

#include "blocks.hpp"
#include "ck/core/math.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Lanes>
class Taps {
  using V = native_t<Real, Lanes>;

 public:
#ifdef __AVX2__
  static constexpr int widest_group = is_same<Real, float> ? 8 : 1;
#else
  static constexpr int widest_group = 1;
#endif

  static void run(const TapSums<Real>& sums) {
    if (Lanes > 4 && sums.rows >= 7) return in_rows<7>(sums);
    sums.rows >= 3 ? in_rows<3>(sums) : in_rows<1>(sums);
  }

 private:
  template <int Rows>
  static CK_INLINE void in_rows(const TapSums<Real> sums) {
    for (index_t next = 0; next < sums.rows; next += Rows) {
      const offset_t row = min(next, sums.rows - Rows);
      for (index_t first = 0; first < sums.columns; first += Lanes) {
        const index_t column = max(min(first, sums.columns - Lanes), 0);
        V totals[Rows];
        CK_UNROLL_FULLY
        for (V& total : totals) total = V{};
        const Real* const x = sums.x + row * sums.x_stride + column;
        for (index_t set = 0; set < min(sums.group, widest_group); ++set) {
          for (const Tap* tap = sums.taps; tap < sums.taps + sums.tap_count; ++tap) {
            const Real* weight = sums.weights + set * sums.set_stride + tap->weight;
            const V factor = sums.uniform ? *weight - V{} : load<Real, Lanes>(weight + column);
            CK_UNROLL_FULLY
            for (int i = 0; i < Rows; ++i)
              totals[i] += load<Real, Lanes>(x + tap->x + i * sums.x_stride) * factor;
          }
#ifdef __AVX2__
          if constexpr (widest_group > 1) {
            if (sums.group == 1) break;
            CK_UNROLL_FULLY
            for (V& total : totals) total = rotated<Lanes>(total, sums.group);
          }
#endif
        }
        CK_UNROLL_FULLY
        for (int i = 0; i < Rows; ++i)
          store<Lanes>(sums.to + (row + i) * sums.to_stride + column, totals[i]);
        for (const Block<const char>& block : sums.soon) {
          if (!block.data || first % 16 != 0) break;
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i)
            __builtin_prefetch(part_from(block, row + i, column).data, 0, 2);
        }
      }
    }
  }
};

template <class T, class Real, int Lanes, bool Masked = false>
class Slides {
  using V = native_t<Real, Lanes>;

 public:
  static void run(const SlidingSums<Real>& sums) {
    if constexpr (Lanes > SlidingSums<Real>::least_columns && !Masked) {
      constexpr int lanes = has_masks ? Lanes : Lanes / 2;
      if (sums.columns < Lanes) return Slides<T, Real, lanes, has_masks>::run(sums);
    }
    for (index_t row = 0; row < sums.rows;) {
      const index_t left = sums.rows - row;
      row += Lanes > 4 && left > 4 && left != 8 ? in_rows<7>(sums, row) : in_rows<4>(sums, row);
    }
  }

 private:
  static CK_INLINE V get(const T* from, int lanes) {
    if constexpr (Masked) return load_first(from, lanes);
    return load<Real, Lanes>(from);
  }

  template <int Rows>
  static CK_INLINE int in_rows(const SlidingSums<Real>& sums, index_t row) {
    const offset_t x_stride = sums.x_stride;
    const int lanes = Masked ? sums.columns : Lanes;
    for (index_t first = 0; first < sums.columns; first += Lanes) {
      const index_t column = min(first, sums.columns - lanes);
      V totals[Rows];
      CK_UNROLL_FULLY
      for (V& total : totals) total = V{};
      for (const Slide* slide = sums.slides; slide < sums.slides + sums.slide_count; ++slide) {
        const T* x = static_cast<const T*>(sums.x) + slide->x + row * x_stride + column;
        const Real* weight = sums.weights + slide->weight + column;
        std::size_t at = row - slide->begin;
        const std::size_t count = slide->count;
        const auto next = [&]() CK_ALWAYS_INLINE {
          const V value = at++ < count ? get(x, lanes) : V{};
          return x += x_stride, value;
        };
        if (sums.x_ahead && slide == sums.slides + sums.slide_count - 1) {
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i) __builtin_prefetch(x + sums.x_ahead + i * x_stride, 0, 2);
        }
        V window[Rows];
        CK_UNROLL_FULLY
        for (int i = 1; i < Rows; ++i) window[i] = next();
        for (offset_t left = slide->taps; left > 0; --left, weight += sums.weight_stride) {
          const V factor = load<Real, Lanes>(weight);
          CK_UNROLL_FULLY
          for (int i = 0; i < Rows; ++i) {
            window[i] = i + 1 < Rows ? window[(i + 1) % Rows] : next();
            totals[i] += window[i] * factor;
          }
        }
      }
      if (sums.bias) {
        const V bias = load<Real, Lanes>(sums.bias + column);
        const V least = (sums.relu ? 0 : -infinity<Real>)-V{};
        CK_UNROLL_FULLY
        for (V& total : totals) total += bias, total = total < least ? least : total;
      }
      T* to = static_cast<T*>(sums.to) + row * sums.to_stride + column;
      const offset_t to_stride = sums.to_stride, rows = sums.rows - row, ahead = sums.to_ahead;
      CK_UNROLL_FULLY
      for (int i = 0; i < Rows; ++i, to += to_stride) {
        if (i >= rows) break;
        if constexpr (Masked) store_first(to, totals[i], lanes);
        if constexpr (!Masked) store<Lanes>(to, totals[i]);
        __builtin_prefetch(to + ahead, 0, 2);
      }
    }
    return Rows;
  }
};

template <class Real, int Lanes>
class Pixels {
 public:
  static void run(const PixelSums<Real>& sums) {
    for (index_t first = 0; first < sums.columns; first += Lanes) {
      const index_t column = min(first, sums.columns - Lanes);
      for (index_t tap = 0; tap < sums.tap_count;)
        tap += Lanes > 4 && sums.tap_count - tap > 3 ? of_taps<9>(sums, tap, column)
                                                     : of_taps<3>(sums, tap, column);
    }
  }

 private:
  // The last tap stands in for those that are missing.
  template <int Taps>
  static CK_INLINE int of_taps(const PixelSums<Real>& sums, index_t first, index_t column) {
    native_t<Real, Lanes> totals[Taps];
    offset_t places[Taps];
    CK_UNROLL_FULLY
    for (int i = 0; i < Taps; ++i)
      totals[i] = native_t<Real, Lanes>{},
      places[i] = sums.taps[min(first + i, sums.tap_count - 1)];
    for (index_t row = 0; row < sums.height; ++row) {
      const Real *x = part_from(sums.x, row, 0).data + column,
                 *y = part_from(sums.y, row, 0).data + column;
      for (index_t left = sums.width; left > 0;
           --left, x += sums.x.column_stride, y += sums.y.column_stride) {
        const auto factor = load<Real, Lanes>(y);
        CK_UNROLL_FULLY
        for (int i = 0; i < Taps; ++i) totals[i] += load<Real, Lanes>(x + places[i]) * factor;
      }
    }
    CK_UNROLL_FULLY
    for (int i = 0; i < Taps; ++i)
      if (first + i < sums.tap_count)
        store<Lanes>(sums.to + (first + i) * sums.to_stride + column, totals[i]);
    return Taps;
  }
};

template <int Lanes, int First>
constexpr int woven_lane(int i) {
  return First + i / 2 + i % 2 * Lanes;
}

template <class Real, int Lanes>
void weave(const Weave<Real>& given) {
  const Weave<Real> plane = given;  // which no store can change
  constexpr std::make_integer_sequence<int, Lanes> lanes;
  for (index_t row = 0, phase = 0, line = 0; row < plane.rows; ++row) {
    const Real* from = plane.phases + 2 * phase * plane.pitch + line;
    Real* const to = plane.to + row * plane.columns;
    for (index_t column = 0; column < plane.columns; column += 2 * Lanes, from += Lanes) {
      const auto even = load<Real, Lanes>(from), odd = load<Real, Lanes>(from + plane.pitch);
      store<Lanes>(to + column, shuffle<woven_lane<Lanes, 0>>(even, odd, lanes));
      store<Lanes>(to + column + Lanes, shuffle<woven_lane<Lanes, Lanes / 2>>(even, odd, lanes));
      __builtin_prefetch(part_from(plane.soon, row, column).data, 0, 2);
      __builtin_prefetch(part_from(plane.soon, row, column + Lanes).data, 0, 2);
    }
    if (++phase == plane.down) phase = 0, line += plane.line;
  }
}

}  // namespace
}  // namespace ck::cpu
