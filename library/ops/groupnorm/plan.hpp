// Fits a norm over channels to a GPU instance, and launches it.
#pragma once

#include "arguments.hpp"
#include "ck/host/launches.hpp"

namespace ck::channel_norm_kind {

using namespace host;
using Problem = ChannelNormArguments;

struct Facts {
  int threads, items, pixels, straddles;
  int bits, width;  // of an element, and the elements of one load

  explicit Facts(const Record& record)
      : threads(record.number("threads")),
        items(record.number("items")),
        pixels(record.number("pixels")),
        straddles(record.number("straddles")),
        bits(record.bits[1]),
        width(max(8 * record.number("vector_bytes") / bits, 1)) {}

  size_t argument_bytes() const { return sizeof(ChannelNormLaunch); }
};

inline bool in_vectors(const Problem& norm, const NormImage& image, const Facts& facts) {
  if (facts.straddles && image.channel_stride != norm.positions) return false;
  const offset_t along = facts.pixels ? image.channel_stride : image.strides[0];
  const offset_t planes = facts.straddles ? norm.group_channels.value : 1;
  const offset_t across = facts.pixels ? image.strides[0] : planes * image.channel_stride;
  return along == 1 && (across | image.batch_stride) % facts.width == 0 &&
         reinterpret_cast<uintptr_t>(image.data) % (facts.width * facts.bits / 8) == 0;
}

// The channels of a band: whole groups and whole loads, and at most one for each thread. Zero if
// there is no such number. Narrow bands give more workgroups to the search for the moments.
inline index_t band_channels(const Problem& norm, const Facts& facts) {
  offset_t least = norm.group_channels.value;
  while (least % facts.width) least *= 2;
  if (least > facts.threads) return 0;
  const index_t unit = index_t(least), units = norm.channels / unit;
  const index_t wanted = norm.mean.data ? facts.threads : 64 * 8 / facts.bits;
  const index_t most = min(ceil_div(wanted, unit), facts.threads / unit);
  return ceil_div(units, ceil_div(units, most)) * unit;
}

struct Plan {
  ChannelNormLaunch launch;
  double blocks;
};

inline Plan plan_of(const Problem& norm, const Facts& facts, const Gpu& gpu) {
  ChannelNormLaunch launch{};
  launch.norm = norm;
  launch.groups = Divisor::of(norm.groups);
  launch.positions = Divisor::of(norm.positions);
  const int threads_log2 = ceil_log2(facts.threads);
  index_t length, step;  // of what is cut into segments, and between one thread's loads
  double uncut;          // workgroups
  if (facts.pixels) {
    const index_t band = band_channels(norm, facts);
    launch.bands = Divisor::of(ceil_div(norm.channels, band));
    launch.columns = Divisor::of(band / facts.width);
    launch.lanes_log2 = threads_log2 - ceil_log2(band / norm.group_channels.value);
    length = norm.positions, step = facts.threads / launch.columns.value;
    uncut = double(norm.batch) * launch.bands.value;
  } else {
    length = norm.group_channels.value * norm.positions;
    launch.lanes_log2 = min(ceil_log2(ceil_div(length, facts.width * facts.items)), threads_log2);
    step = facts.width << launch.lanes_log2;
    uncut = ceil_div(norm.batch * norm.groups, facts.threads >> launch.lanes_log2);
  }
  const index_t round = step * facts.items, rounds = ceil_div(length, round);
  index_t segments = rounds;
  if (!norm.mean.data) {
    // A second launch costs about as much as a few rounds. Each workgroup of it reads the moments
    // of all segments, and a thread's own sums should stay short.
    const bool busy = rounds <= 5 || uncut >= 2 * gpu.compute_units;
    const index_t wanted = busy ? 1 : index_t(8 * gpu.compute_units / uncut);
    segments = min(min(max(wanted, rounds / 64), rounds), max(8 << launch.lanes_log2, 128));
  }
  launch.segment_length = ceil_div(rounds, segments) * round;
  launch.segments = Divisor::of(ceil_div(length, launch.segment_length));
  return {launch, uncut * launch.segments.value};
}

inline Fit fit(const Problem& norm, const Facts& facts, const Gpu& gpu) {
  if (facts.pixels && !norm.channels_last) return rejected(" is not channels-last", "x");
  if ((facts.pixels || facts.width > 1) && norm.rank > 1) {
    return rejected("the spatial axes do not merge into one");
  }
  if (facts.width > 1) {
    if (facts.straddles) {
      if (norm.positions < facts.width) return rejected("a plane is shorter than a vector");
    } else if ((facts.pixels ? norm.channels : norm.positions) % facts.width) {
      return rejected("the fastest axis is not a whole number of vectors long");
    }
    const char* const misfit =
        " is not contiguous along the tile's vectors, or not aligned to them";
    if (!in_vectors(norm, norm.x, facts)) return rejected(misfit, "x");
    if (!in_vectors(norm, norm.out, facts)) return rejected(misfit, "out");
  }
  if (facts.pixels && !band_channels(norm, facts)) return rejected("a group has too many channels");
  if (!launchable(plan_of(norm, facts, gpu).blocks, facts.threads)) return too_many_blocks;
  return {(facts.pixels ? 1.0 : facts.straddles ? 3.5 : 1.5) / facts.width};
}

inline void launch(const Problem& norm, const Facts& facts, const Gpu& gpu, Launcher& launcher) {
  auto [record, blocks] = plan_of(norm, facts, gpu);
  const Grid grid{index_t(blocks), facts.threads};
  if (!norm.mean.data && record.segments.value > 1) {
    record.moments = launcher.workspace(size_t(3) * accumulator_bytes(facts.bits) * norm.batch *
                                        norm.groups * record.segments.value);
    record.pass = NormPass::measure;
    launcher.launch(grid, record);
    record.pass = NormPass::apply;
  }
  launcher.launch(grid, record);
}

}  // namespace ck::channel_norm_kind
