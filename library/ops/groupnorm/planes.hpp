// The kernel in which a team of threads runs along the elements of one group.
#pragma once

#include "ck/core/functions.hpp"
#include "team.hpp"

namespace ck::tile {

template <class P, int Width>
struct NormByPlanes {
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  static constexpr int shared_bytes = GroupTeam<P>::shared_bytes;

  static CK_INLINE void run(const ChannelNormLaunch& launch, arch::Shared shared) {
    const ChannelNormArguments& norm = launch.norm;
    const GroupTeam<P> team(launch);
    const Quotient block = launch.segments.divide(arch::block_index());
    const index_t wanted = block.quotient * (P::threads >> launch.lanes_log2) + team.index;
    // Teams past the last group stay, with nothing to do, because the barrier needs them.
    const bool busy = wanted < norm.batch * norm.groups;
    const index_t group = busy ? wanted : 0;
    const Quotient place = launch.groups.divide(group);
    const index_t first_channel = place.remainder * norm.group_channels.value;
    const index_t first = block.remainder * launch.segment_length;
    const index_t left = index_t(norm.group_channels.value) * norm.positions - first;

    // An element's channel within the group, and its position.
    const auto split = [&](index_t element) CK_ALWAYS_INLINE {
      if (statistics_given<P>) return Quotient{0, element};
      if (Width > 1 || !norm.channels_last) return launch.positions.divide(element);
      const Quotient parts = norm.group_channels.divide(element);
      return Quotient{parts.remainder, parts.quotient};
    };
    const auto address = [&](const NormImage& image, index_t element) CK_ALWAYS_INLINE {
      const Quotient parts = split(element);
      return static_cast<T*>(image.data) + place.quotient * image.batch_stride +
             (first_channel + parts.quotient) * image.channel_stride +
             (Width > 1 ? parts.remainder : norm.offset(image, parts.remainder));
    };
    const auto in_x = [&](index_t element) CK_ALWAYS_INLINE { return address(norm.x, element); };
    const Loads<P, Width, decltype(in_x)> loads(first + team.lane * Width, team.lanes * Width,
                                                busy ? first + min(launch.segment_length, left) : 0,
                                                in_x);

    Rescaling<Real> common;
    if constexpr (statistics_given<P>) {
      common = given_rescaling<T>(norm, first_channel);
    } else {
      const Moments<Real> found =
          team.total(launch.pass == NormPass::apply ? team.collect(group) : measure(loads), shared);
      if (launch.pass == NormPass::measure) {
        if (busy && team.lane == 0) team.leave(found, group, block.remainder);
        return;
      }
      common = Rescaling<Real>::of(found.mean, found.variance(), norm.eps);
    }
    const Real floor = norm.relu ? 0 : -infinity<Real>;
    const auto of_channel = [&](index_t within) CK_ALWAYS_INLINE {
      if (statistics_given<P>) return common;
      return common.then(channel_value<T>(norm.gamma, first_channel + within, 1),
                         channel_value<T>(norm.beta, first_channel + within));
    };
    // The first `count` elements of a load are of one channel, and the rest of the next.
    struct Channels {
      Rescaling<Real> first, next;
      index_t count;
    };
    loads.each(
        [&](index_t element) CK_ALWAYS_INLINE {
          const auto [channel, position] = split(element);
          const Rescaling<Real> own = of_channel(channel);
          if (!P::straddles) return Channels{own, own, Width};
          const index_t count = norm.positions - position;
          return Channels{own, of_channel(channel + (count < Width)), count};
        },
        [&](index_t element, const auto& x, const Channels& channels) CK_ALWAYS_INLINE {
          Vector<T, Width> y;
          CK_UNROLL
          for (int i = 0; i < Width; ++i) {
            const Real own = channels.first(x[i], floor), next = channels.next(x[i], floor);
            y[i] = convert<T>(i < channels.count ? own : next);
          }
          arch::store_global(address(norm.out, element), y);
        });
  }

 private:
  static CK_INLINE Moments<Real> measure(const auto& loads) {
    const Real pivot = loads.first()[0];
    Real count = 0, sum = 0, squares = 0;
    loads.each([&](index_t, const auto& x) CK_ALWAYS_INLINE {
      const auto distances = x - broadcast<Width>(pivot);
      count += Width;
      sum += fold(Sum<Real>{}, distances);
      squares += fold(Sum<Real>{}, distances * distances);
    });
    return Moments<Real>::about(pivot, count, sum, squares);
  }
};

}  // namespace ck::tile
