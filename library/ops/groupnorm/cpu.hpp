// A norm over groups of channels, whose statistics are given, or found.
#pragma once

#include "arguments.hpp"
#include "ck/cpu/kernel.hpp"
#include "statistics.hpp"

namespace ck::cpu {

template <class P>
class groupnorm {
  using T = typename P::input0;
  using Real = real_t<T>;
  static constexpr bool given = statistics_given<P>;
  static constexpr index_t capacity = 4096, widest = 1024;  // of a block, and its channels

 public:
  using Arguments = ChannelNormArguments;

  static void run(const Arguments& norm, Context& context) { groupnorm(norm, context).run(); }

 private:
  // A segment of the positions of a band of whole groups.
  struct Part {
    index_t image, segment;
    Range channels;
  };

  groupnorm(const Arguments& norm, Context& context)
      : norm_(norm), context_(context), size_(norm.group_channels.value) {
    constexpr index_t part_elements = 1 << 15;
    band_ = norm.channels_last ? norm.channels
                               : size_ * max(part_elements / (size_ * norm.positions), 1);
    length_ = min(max(part_elements / band_, given ? 1 : 256), norm.positions);
    bands_ = ceil_div(norm.channels, band_);
    segments_ = ceil_div(norm.positions, length_);
  }

  void run() {
    const offset_t moments = given ? 0 : offset_t(norm_.batch) * segments_ * norm_.groups;
    const offset_t rescalings = offset_t(given ? 1 : norm_.batch) * norm_.channels;
    moments_ = static_cast<Moments<double>*>(
        context_.workspace(moments * sizeof(Moments<double>) + 3 * rescalings * sizeof(Real)));
    if (!moments_) return;
    rescalings_ = reinterpret_cast<Real*>(moments_ + moments);

    const auto apply_part = [this](const Part& part, Real* buffer) { apply(part, buffer); };
    if constexpr (given) {
      for (index_t channel = 0; channel < norm_.channels; ++channel) {
        settle(0, channel,
               Rescaling<Real>::of(value(norm_.mean, channel), value(norm_.variance, channel),
                                   norm_.eps));
      }
      for_each_part(segments_, apply_part);
    } else if (segments_ == 1 || norm_.batch * bands_ >= 16) {
      // There are enough bands for the threads, and each is still in the cache when it is written.
      for_each_part(1, [this](Part part, Real* buffer) {
        for (part.segment = 0; part.segment < segments_; ++part.segment) measure(part, buffer);
        settle(part);
        for (part.segment = 0; part.segment < segments_; ++part.segment) apply(part, buffer);
      });
    } else {
      for_each_part(segments_, [this](const Part& part, Real* buffer) { measure(part, buffer); });
      for_each_part(1, [this](const Part& part, Real*) { settle(part); });
      for_each_part(segments_, apply_part);
    }
  }

  // With one segment, a part stands for its whole band.
  template <class Body>
  void for_each_part(index_t segments, const Body& body) const {
    const offset_t elements = offset_t(min(band_, norm_.channels)) * norm_.positions / segments;
    for_each_item(context_, offset_t(norm_.batch) * bands_ * segments, elements,
                  2 * capacity * sizeof(Real), [&](offset_t index, void* scratch) {
                    const offset_t band = index / segments;
                    body(Part{index_t(band / bands_), index_t(index % segments),
                              range_at(band % bands_ * band_, band_, norm_.channels)},
                         static_cast<Real*>(scratch));
                  });
  }

  // Calls body(channels, positions) for blocks within which each image has one stride an axis.
  template <class Body>
  CK_INLINE void for_each_block(Range channels, index_t segment, const Body& body) const {
    const Range all = range_at(offset_t(segment) * length_, length_, norm_.positions);
    const index_t line = norm_.shape[0].value;
    const index_t longest = norm_.channels_last ? capacity / channels.count : capacity;
    for (offset_t at = all.first; at < all.first + all.count;) {
      const Range positions =
          range_at(at, min<offset_t>(longest, line - at % line), all.first + all.count);
      for_each_range(channels, capacity / positions.count,
                     [&](Range some) CK_ALWAYS_INLINE { body(some, positions); });
      at += positions.count;
    }
  }

  template <class Body>
  static CK_INLINE void for_each_range(Range all, index_t step, const Body& body) {
    const offset_t end = all.first + all.count;
    for (offset_t first = all.first; first < end; first += step) body(range_at(first, step, end));
  }

  // Its columns are the channels of a channels-last image, and otherwise the positions.
  template <class Element>
  Block<Element> block(const NormImage& of, index_t image, Range channels, Range positions) const {
    const Block<Element> planes{static_cast<Element*>(of.data) + image * of.batch_stride +
                                    channels.first * of.channel_stride +
                                    norm_.offset(of, index_t(positions.first)),
                                of.channel_stride, of.strides[0]};
    return norm_.channels_last ? transposed(planes) : planes;
  }

  [[gnu::noinline]] Block<const Real> read(index_t image, Range channels, Range positions,
                                           Real* buffer) const {
    const bool last = norm_.channels_last;
    return staged(context_, block<const T>(norm_.x, image, channels, positions),
                  (last ? positions : channels).count, (last ? channels : positions).count, buffer);
  }

  Moments<double>& moments(const Part& part, offset_t channel) const {
    return moments_[(offset_t(part.image) * segments_ + part.segment) * norm_.groups +
                    norm_.group_channels.divide(index_t(channel)).quotient];
  }

  [[gnu::noinline]] void measure(const Part& part, Real* buffer) const {
    for_each_range(part.channels, size_, [&](Range group) { moments(part, group.first) = {}; });
    for_each_range(part.channels, norm_.channels_last ? widest : size_, [&](Range channels) {
      norm_.channels_last ? measure_pixels(part, channels, buffer)
                          : measure_planes(part, channels, buffer);
    });
  }

  // Of at most a block. The second pass is about the first one's mean, so Real is precise enough.
  static CK_INLINE Moments<double> moments_of(const Real* x, index_t count) {
    Real pivot = x[0];
    pivot += Real(sums_about(pivot, x, count).distances / count);
    const Sums sums = sums_about(pivot, x, count);
    return Moments<double>::about(pivot, count, sums.distances, sums.squares);
  }

  struct Sums {
    double distances, squares;
  };

  // The compiler may not reorder a sum, so each lane gets sums of its own.
  static CK_INLINE Sums sums_about(Real pivot, const Real* x, index_t count) {
    constexpr int lanes = 128 / sizeof(Real);
    Real distances[lanes] = {}, squares[lanes] = {};
    const auto take = [&](const Real* values, int some) CK_ALWAYS_INLINE {
      _Pragma("GCC unroll 1")  // GCC vectorises the loop, but not its unrolled form
          for (int i = 0; i < some; ++i) {
        distances[i] += values[i] - pivot;
        squares[i] += (values[i] - pivot) * (values[i] - pivot);
      }
    };
    for (; count > lanes; x += lanes, count -= lanes) take(x, lanes);
    take(x, count);
    Sums sums{};
    for (int i = 0; i < lanes; ++i) sums.distances += distances[i], sums.squares += squares[i];
    return sums;
  }

  void measure_planes(const Part& part, Range group, Real* buffer) const {
    Moments<double>& total = moments(part, group.first);
    for_each_block(group, part.segment, [&](Range channels, Range positions) {
      const Block<const Real> x = read(part.image, channels, positions, buffer);
      const index_t together = x.row_stride == positions.count ? channels.count : 1;
      for (index_t row = 0; row < channels.count; row += together) {
        vectorized(context_, [&]() CK_ALWAYS_INLINE {
          total = total + moments_of(part_from(x, row, 0).data, together * positions.count);
        });
      }
    });
  }

  void measure_pixels(const Part& part, Range channels, Real* buffer) const {
    double pivots[widest], sums[widest], squares[widest], count = 0;
    for_each_block(channels, part.segment, [&](Range, Range positions) {
      const Block<const Real> x = read(part.image, channels, positions, buffer);
      for (index_t i = 0; count == 0 && i < channels.count; ++i) {
        pivots[i] = x.data[i], sums[i] = squares[i] = 0;
      }
      count += positions.count;
      vectorized(context_, [&, x, channels, positions]() CK_ALWAYS_INLINE {
        for (index_t row = 0; row < positions.count; ++row) {
          const Real* values = part_from(x, row, 0).data;
          CK_INDEPENDENT
          for (index_t i = 0; i < channels.count; ++i) {
            const double distance = values[i] - pivots[i];
            sums[i] += distance, squares[i] += distance * distance;
          }
        }
      });
    });
    for (index_t i = 0; i < channels.count; ++i) {
      Moments<double>& total = moments(part, channels.first + i);
      total = total + Moments<double>::about(pivots[i], count, sums[i], squares[i]);
    }
  }

  static Real value(const NormVector& vector, offset_t channel, Real absent = 0) {
    if (!vector.data) return absent;
    const offset_t at = channel * vector.stride;
    return vector.single ? static_cast<const float*>(vector.data)[at]
                         : widen(static_cast<const T*>(vector.data)[at]);
  }

  // Rows of centres, scales and shifts.
  Block<Real> rescalings(index_t image, offset_t channel) const {
    return {rescalings_ + offset_t(given ? 0 : 3) * image * norm_.channels + channel,
            norm_.channels, 1};
  }

  void settle(index_t image, offset_t channel, const Rescaling<Real>& standard) const {
    const auto own = standard.then(value(norm_.gamma, channel, 1), value(norm_.beta, channel));
    const Block<Real> to = rescalings(image, channel);
    to.data[0] = own.center, to.data[to.row_stride] = own.scale;
    to.data[2 * to.row_stride] = own.shift;
  }

  [[gnu::noinline]] void settle(Part part) const {
    for_each_range(part.channels, size_, [&](Range group) {
      Moments<double> total{};
      for (part.segment = 0; part.segment < segments_; ++part.segment) {
        total = total + moments(part, group.first);
      }
      // The shift takes what rounding the mean has left, which matters when that is large.
      const auto wide = Rescaling<double>::of(total.mean, total.variance(), norm_.eps);
      const Real center = Real(wide.center), shift = Real((center - wide.center) * wide.scale);
      for (index_t i = 0; i < group.count; ++i) {
        settle(part.image, group.first + i, {center, Real(wide.scale), shift});
      }
    });
  }

  [[gnu::noinline]] void apply(const Part& part, Real* buffer) const {
    const bool last = norm_.channels_last;
    const Real floor = norm_.relu ? 0 : -infinity<Real>;
    for_each_range(part.channels, last ? widest : part.channels.count, [&](Range some) {
      for_each_block(some, part.segment, [&](Range channels, Range positions) {
        const Block<const Real> x = read(part.image, channels, positions, buffer);
        const Block<Real> by = rescalings(part.image, channels.first);
        const index_t rows = (last ? positions : channels).count;
        const index_t columns = (last ? channels : positions).count;
        produce(context_, block<T>(norm_.out, part.image, channels, positions), rows, columns,
                buffer + capacity, [&](const Block<Real>& to) {
                  vectorized(context_, [=]() CK_ALWAYS_INLINE {
                    last ? rescale<true>(x, by, to, rows, columns, floor)
                         : rescale<false>(x, by, to, rows, columns, floor);
                  });
                });
      });
    });
  }

  template <bool ByColumn>
  static CK_INLINE void rescale(Block<const Real> x, Block<Real> by, Block<Real> to, index_t rows,
                                index_t columns, Real floor) {
    const Real *centers = by.data, *scales = centers + by.row_stride,
               *shifts = scales + by.row_stride;
    for (index_t row = 0; row < rows; ++row) {
      const Real* from = part_from(x, row, 0).data;
      Real* out = part_from(to, row, 0).data;
      const index_t at = ByColumn ? 0 : row;
      const Rescaling<Real> common{centers[at], scales[at], shifts[at]};
      CK_INDEPENDENT
      for (index_t i = 0; i < columns; ++i) {
        out[i] =
            (ByColumn ? Rescaling<Real>{centers[i], scales[i], shifts[i]} : common)(from[i], floor);
      }
    }
  }

  const Arguments& norm_;
  Context& context_;
  index_t size_, band_, length_;  // a group's channels, a band's, and a segment's positions
  index_t bands_, segments_;
  Moments<double>* moments_;  // laid out as (image, segment, group)
  Real* rescalings_;
};

}  // namespace ck::cpu
