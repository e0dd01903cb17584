// The kernel for channels-last images. The threads form rows across a band of channels, and each
// keeps to its own channels as the rows go down the positions.
#pragma once

#include "team.hpp"

namespace ck::tile {

template <class P, int Width>
class NormByPixels {
  using T = typename P::input0;
  using Real = accumulator_t<T>;
  using Values = Vector<Real, Width>;

  // Shared memory, in Reals. Each thread's moments are there first, and then the band's results.
  static constexpr int counts = 0, means = P::threads, squares = means + P::threads * Width;
  static constexpr int centers = 0, scales = P::threads, shifts = 2 * P::threads;
  static constexpr int group_means = 3 * P::threads, group_variances = 4 * P::threads;
  static constexpr int own_bytes =
      sizeof(Real) * P::threads * (statistics_given<P> ? 3 : max(5, 1 + 2 * Width));

  template <class V = Real>
  static CK_INLINE V get(arch::Shared shared, int index) {
    return arch::load_shared<V>(shared + index * sizeof(Real));
  }
  static CK_INLINE void put(arch::Shared shared, int index, const auto& value) {
    arch::store_shared(shared + index * sizeof(Real), value);
  }

 public:
  static constexpr int shared_bytes = own_bytes + GroupTeam<P>::shared_bytes;

  static CK_INLINE void run(const ChannelNormLaunch& launch, arch::Shared shared) {
    const ChannelNormArguments& norm = launch.norm;
    const int thread = arch::thread_of<P::threads>();
    // Neighbouring workgroups take neighbouring bands, which share lines of the cache.
    const Quotient block = launch.bands.divide(arch::block_index());
    const Quotient cut = launch.segments.divide(block.quotient);
    const index_t image = cut.quotient, first = cut.remainder * launch.segment_length;
    const index_t band = launch.columns.value * Width, first_channel = block.remainder * band;
    const index_t channels = min(band, norm.channels - first_channel);
    const Quotient seat = launch.columns.divide(thread);
    const index_t rows = launch.columns.divide(P::threads).quotient, own = seat.remainder * Width;
    const bool busy = seat.quotient < rows && own < channels;

    const auto start = [&](const NormImage& of) CK_ALWAYS_INLINE {
      return static_cast<T*>(of.data) + image * of.batch_stride +
             (first_channel + own) * (Width > 1 ? 1 : of.channel_stride);
    };
    const auto in_x = [x = start(norm.x), stride = norm.x.strides[0]](index_t position)
                          CK_ALWAYS_INLINE { return x + position * stride; };
    const Loads<P, Width, decltype(in_x)> loads(
        first + seat.quotient, rows,
        busy ? first + min(launch.segment_length, norm.positions - first) : 0, in_x);

    // Each channel of the band is settled by one thread.
    const index_t settled = min(thread, channels - 1);
    Rescaling<Real> rescale;
    if constexpr (statistics_given<P>) {
      rescale = given_rescaling<T>(norm, first_channel + settled);
    } else {
      const Real gamma = channel_value<T>(norm.gamma, first_channel + settled, 1);
      const Real beta = channel_value<T>(norm.beta, first_channel + settled);
      const GroupTeam<P> team(launch);
      const bool has_group = team.index * index_t(norm.group_channels.value) < channels;
      const index_t group =
          image * norm.groups + norm.group_channels.divide(first_channel).quotient + team.index;
      Moments<Real> found{};
      if (launch.pass != NormPass::apply) {
        found = measure(loads, team, has_group ? rows : 0, shared);
      } else if (has_group) {
        found = team.collect(group);
      }
      found = team.total(found, shared + own_bytes);
      const bool leads = has_group && team.lane == 0;
      if (launch.pass == NormPass::measure) {
        if (leads) team.leave(found, group, cut.remainder);
        return;
      }
      arch::barrier();
      if (leads) {
        put(shared, group_means + team.index, found.mean);
        put(shared, group_variances + team.index, found.variance());
      }
      arch::barrier();
      const index_t in_band = norm.group_channels.divide(settled).quotient;
      rescale = Rescaling<Real>::of(get(shared, group_means + in_band),
                                    get(shared, group_variances + in_band), norm.eps)
                    .then(gamma, beta);
    }
    put(shared, centers + thread, rescale.center);
    put(shared, scales + thread, rescale.scale);
    put(shared, shifts + thread, rescale.shift);
    arch::barrier();

    const Values center = get<Values>(shared, centers + own),
                 scale = get<Values>(shared, scales + own),
                 shift = get<Values>(shared, shifts + own);
    const Real floor = norm.relu ? 0 : -infinity<Real>;
    const auto each = [=](Real x, auto... by)
                          CK_ALWAYS_INLINE { return convert<T>(Rescaling<Real>{by...}(x, floor)); };
    T* const out = start(norm.out);
    loads.each([&](index_t position, const Values& x) CK_ALWAYS_INLINE {
      arch::store_global(out + position * norm.out.strides[0], map(each, x, center, scale, shift));
    });
  }

 private:
  // Each thread finds the moments of its channels. Returns this lane's share of its team's group.
  static CK_INLINE Moments<Real> measure(const auto& loads, const GroupTeam<P>& team, index_t rows,
                                         arch::Shared shared) {
    const Values pivots = loads.first();
    Values sums{}, sums_of_squares{};
    Real count = 0;
    loads.each([&](index_t, const Values& x) CK_ALWAYS_INLINE {
      const Values distances = x - pivots;
      count += 1;
      sums = sums + distances;
      sums_of_squares = multiply_add(distances, distances, sums_of_squares);
    });
    Values own_means, own_squares;
    CK_UNROLL
    for (int i = 0; i < Width; ++i) {
      const auto own = Moments<Real>::about(pivots[i], count, sums[i], sums_of_squares[i]);
      own_means[i] = own.mean, own_squares[i] = own.squares;
    }
    const int thread = arch::thread_of<P::threads>();
    put(shared, counts + thread, count);
    put(shared, means + thread * Width, own_means);
    put(shared, squares + thread * Width, own_squares);
    arch::barrier();

    const Divisor& group_channels = team.launch.norm.group_channels;
    const index_t size = group_channels.value, band = team.launch.columns.value * Width;
    Moments<Real> found{};
    CK_NO_UNROLL
    for (index_t i = team.lane; i < rows * size; i += team.lanes) {
      const Quotient parts = group_channels.divide(i);
      const int at = parts.quotient * band + team.index * size + parts.remainder;
      found = found + Moments<Real>{get(shared, counts + at / Width), get(shared, means + at),
                                    get(shared, squares + at)};
    }
    return found;
  }
};

}  // namespace ck::tile
