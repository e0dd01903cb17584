// A convolution whose groups have `group_width` channels and as many filters; with one, a depthwise
// one. A matrix unit would multiply mostly zeros, so each thread sums a run of channels of a few
// pixels by itself, and leaves it to the cache that their windows overlap.
//
// A depthwise tile with `any_group` takes any small group, one of its channels at a time.
#pragma once

#include "kinds/conv/tasks.hpp"

namespace ck::ops {

template <class P>
concept HasSmallGroups = P::group_width != 0;

// A thread's pixels are neighbours, and their windows share its loads.
template <class P>
concept Slides = P::slides != 0;

template <class P>
concept TakesAnyGroup = P::any_group != 0;

template <class P, bool Forward>
struct SmallGroups {
  using Launch = ConvLaunch;
  using family = typename P::family;
  static constexpr int threads = P::threads, shared_bytes = direct_filter_bytes(Slides<P>);
  static constexpr int resident_blocks = P::resident;

  static CK_INLINE void run(const Launch& launch, arch::Shared shared) {
    const auto [at, tile] = Tasks::locate(launch, arch::block_index());
    const ConvPhase& phase = launch.phases[at];
    const DirectShares& shares = launch.direct;
    const index_t first_channel = tile.column * shares.runs.value * channels;
    const int lanes = shares.lanes.value, runs = shares.runs.value;
    const int summed = any_group ? shares.summed : 1;
    const int filter_bytes = place(phase.extent.term_count, 0, runs);
    CK_NO_UNROLL
    for (int nth = 0; nth < summed; ++nth)
      hold_filters(launch, phase, first_channel, nth, shared + nth * filter_bytes);
    arch::barrier();

    const auto [slow, fast] =
        (shares.pixels_inside ? shares.lanes : shares.runs).divide(arch::thread_of<threads>());
    const int lane = shares.pixels_inside ? fast : slow, run = shares.pixels_inside ? slow : fast;
    const index_t channel = first_channel + run * channels;
    if (lane >= lanes || run >= runs || channel >= launch.columns) return;
    // Channels past the last repeat it: their sums are never stored.
    Planes planes{};
    CK_UNROLL
    for (int i = 0; i < (wide ? 0 : channels); ++i) {
      const index_t made = min(channel + i, launch.columns - 1);
      planes[i] = (any_group ? group_of(launch, made).quotient * summed : made) *
                  int(launch.image.view.stride[1]);
    }
    CK_NO_UNROLL
    for (int turn = 0; turn < shares.turns; ++turn) {
      const Launch& again = arch::reread(launch);
      const WindowExtent& extent = again.phases[at].extent;
      const offset_t plane = again.image.view.stride[1];
      Image image{{again.image, 0, wide ? channel * plane : 0, again.window, extent},
                  extent.pixel_count};
      Run own{image, shared + run * sizeof(Quad), runs, planes};
      const index_t first = (tile.row * shares.turns + turn) * lanes;
      Sums sums[P::items] = {};
      index_t pixel = first * P::items + lane, end = image.rows;
      if constexpr (Slides<P>) {
        const auto [line, strip] = phase.strips.divide(first + lane);
        pixel = line * phase.extent.pixels[2].value + strip * P::items;
        end = min<index_t>(end, (line + 1) * phase.extent.pixels[2].value);
      }
      if (pixel >= end) return;
      CK_NO_UNROLL
      for (int nth = 0; nth < summed; ++nth, image.data += plane, own.weights += filter_bytes) {
        if constexpr (Slides<P>) slide(own, sums, pixel);
        if constexpr (!Slides<P>) sum_apart(own, sums, pixel, lanes);
      }
      store(arch::reread(launch), at, sums, pixel, Slides<P> ? 1 : lanes, end, channel);
    }
  }

 private:
  using Tasks = ConvTasks<P, Forward, true>;
  using T = typename P::input0;
  using Image = tile::ImageSource<T, P::dims, true, true>;
  static constexpr int channels = direct_run(P::vector_bytes, 8 * sizeof(T));
  using Sums = Vector<float, channels>;
  using Planes = Vector<int, channels>;
  static constexpr int width = P::group_width, quad = min(channels, 4);
  using Quad = Vector<float, quad>;
  static constexpr bool wide = P::vector_bytes > 1, any_group = TakesAnyGroup<P>;
  using Loaded =
      conditional_t<wide, typename arch::Raw<channels * sizeof(T)>::type, Vector<T, channels>>;
  static_assert(channels % width == 0 && (!any_group || (width == 1 && !wide)));

  // A thread's channels.
  struct Run {
    const Image& image;
    arch::Shared weights;
    int runs;
    const Planes& planes;  // where each starts in the image, unless they are one vector

    CK_INLINE arch::Shared weights_of(int tap) const { return weights + place(tap, 0, runs); }
  };

  static CK_INLINE Quotient group_of(const Launch& launch, unsigned channel) {
    if constexpr (any_group) return launch.direct.made.divide(channel);
    return {index_t(channel / width), index_t(channel % width)};
  }

  static CK_INLINE void sum_apart(const Run& own, Sums (&sums)[P::items], index_t first_pixel,
                                  int step) {
    const Image& image = own.image;
    typename Image::Row pixels[P::items];
    CK_UNROLL
    for (int i = 0; i < P::items; ++i)
      pixels[i] = image.row(min(first_pixel + i * step, image.rows - 1));
    const index_t taps = image.extent.term_count;
    CK_NO_UNROLL
    for (index_t first = 0; first < taps; first += P::taps) {
      Loaded loaded[P::taps][P::items];
      CK_UNROLL
      for (int t = 0; t < P::taps; ++t) {
        const auto tap = image.term(first + t);
        CK_UNROLL
        for (int i = 0; i < P::items; ++i) {
          const bool inside = image.contains(pixels[i], tap) && first + t < taps;
          loaded[t][i] = load(own, image.at(pixels[i], tap), inside);
        }
      }
      CK_UNROLL
      for (int t = 0; t < P::taps; ++t) {
        if (t > 0 && first + t >= taps) break;
        Sums values[P::items];
        CK_UNROLL
        for (int i = 0; i < P::items; ++i) values[i] = widened(loaded[t][i]);
        add_tap(sums, values, own.weights_of(first + t), own.runs);
      }
    }
  }

  // The taps of an input gradient run backwards.
  static CK_INLINE void slide(const Run& own, Sums (&sums)[P::items], index_t pixel) {
    constexpr int span = P::items + P::taps - 1, back = Forward ? 0 : P::taps - 1;
    const Image& image = own.image;
    const auto origin = image.row(pixel);
    const index_t across = image.extent.taps[2].value;
    CK_NO_UNROLL
    for (index_t first = 0, x = 0; first < image.extent.term_count;) {
      const auto tap = image.term(first);
      const int count = min(P::taps, across - x);
      Loaded loaded[span];
      CK_UNROLL
      for (int j = 0; j < span; ++j) {
        const auto moved = image.moved(tap, j - back);
        loaded[j] = load(own, image.at(origin, moved), image.contains(origin, moved));
      }
      Sums values[span];
      CK_UNROLL
      for (int j = 0; j < span; ++j) values[j] = widened(loaded[j]);
      CK_UNROLL
      for (int t = 0; t < P::taps; ++t) {
        if (t > 0 && t >= count) break;
        add_tap(sums, values + (Forward ? t : back - t), own.weights_of(first + t), own.runs);
      }
      first += count;
      x = x + count == across ? 0 : x + count;
    }
  }

  // Of the weights with which the first run takes the nth channel of its groups. The other runs'
  // quads lie between its own.
  static CK_INLINE int place(int tap, int nth, int runs) {
    return (tap * width + nth) * runs * sizeof(Sums);
  }

  // A thread takes a tap of a run at a time, and its neighbours the next taps.
  static CK_INLINE void hold_filters(const Launch& launch, const ConvPhase& phase,
                                     index_t first_channel, int first_summed, arch::Shared shared) {
    constexpr int depth = max(8 / channels, 1);  // so that a few loads are under way
    const tile::ConvTensor<const T, P::dims, true> filter(launch.filter, 0, phase.filter_offset,
                                                          launch.window, phase.extent);
    const int runs = launch.direct.runs.value, taps = phase.extent.term_count;
    CK_NO_UNROLL
    for (int first = arch::thread_of<threads>(); first < taps * width * runs;
         first += depth * threads) {
      Vector<T, channels> weights[depth];
      int places[depth];
      CK_UNROLL
      for (int i = 0; i < depth; ++i) {
        const int at = min(first + i * threads, taps * width * runs - 1);
        auto digits = tile::Digits<P::dims>::split(at, phase.extent.taps, 0);
        const int run = unsigned(digits.other) / width, nth = unsigned(digits.other) % width;
        places[i] = place(at - digits.other * taps, nth, runs) + run * sizeof(Quad);
        digits.other = first_summed + nth;
        const unsigned offset = digits.template offset<unsigned>(launch.filter.view, 1);
        CK_UNROLL
        for (int c = 0; c < channels; ++c) {
          const auto [group, made] =
              group_of(launch, min(first_channel + run * channels + c, launch.columns - 1));
          weights[i][c] = arch::load_global<T>(filter.element(
              offset + group * unsigned(launch.filter.group_stride) + filter.along(0, made)));
        }
      }
      CK_UNROLL
      for (int i = 0; i < depth; ++i) {
        if (first + i * threads >= taps * width * runs) break;
        const auto quads = bit_cast<Vector<Quad, channels / quad>>(convert_each<float>(weights[i]));
        CK_UNROLL
        for (int q = 0; q < channels / quad; ++q)
          arch::store_shared(shared + places[i] + q * runs * sizeof(Quad), quads[q]);
      }
    }
  }

  static CK_INLINE Loaded load(const Run& own, const T* first, bool inside) {
    if constexpr (wide) {
      return arch::load_global_ahead<Loaded>(first, inside);
    } else {
      Loaded values;
      CK_UNROLL
      for (int i = 0; i < channels; ++i)
        values[i] = arch::load_global_ahead<T>(first + own.planes[i], inside);
      return values;
    }
  }

  static CK_INLINE Sums widened(const Loaded& loaded) {
    return convert_each<float>(bit_cast<Vector<T, channels>>(loaded));
  }

  static CK_INLINE void add_tap(Sums (&sums)[P::items], const Sums* values, arch::Shared weights,
                                int runs) {
    CK_UNROLL
    for (int line = 0; line < width * channels / quad; ++line) {
      const int nth = line * quad / channels, first = line * quad % channels;
      const auto factors = arch::load_shared<Quad>(weights + line * runs * sizeof(Quad));
      CK_UNROLL
      for (int at = 0; at < P::items * quad; ++at) {
        const int i = at / quad, column = first + at % quad;
        sums[i][column] = multiply_add(values[i][column / width * width + nth], factors[at % quad],
                                       sums[i][column]);
      }
    }
  }

  static CK_INLINE void store(const Launch& launch, int phase, const Sums (&sums)[P::items],
                              index_t first_pixel, int step, index_t end, index_t channel) {
    const auto to = Tasks::destination(launch, phase, 0);
    CK_UNROLL
    for (int i = 0; i < P::items; ++i) {
      const index_t pixel = first_pixel + i * step;
      if (pixel >= end) break;
      if constexpr (wide) {
        const auto results =
            to.only_rounds() ? convert_each<T>(sums[i])
                             : to.apply(sums[i], to.template fetch<channels>(pixel, channel, true));
        arch::store_global(to.e.at(pixel, channel), results);
      } else {
        to.scatter(sums[i], pixel, channel);
      }
    }
  }
};

}  // namespace ck::ops
