// Plans the copies of operands that a tile cannot load as they lie (ck/tile/repack.hpp).
#pragma once

#include "ck/host/launches.hpp"

namespace ck::host {

// An operand as lines along the axis that a tile wants to be contiguous.
struct Lines {
  struct Axis {
    index_t length;
    offset_t stride;
    index_t padding = 0;  // lines of zeros that the copy has after these
  };
  static constexpr int most_axes = 5;

  void* data;
  int bits;
  index_t length;
  offset_t element_stride;
  Axis axes[most_axes];  // the outermost first. One that is left out has length zero
  // The copy's lines are multiples of this many chunks. Odd ones load at half the speed on sm_90a.
  int chunks = 1;

  index_t padded_length() const { return round_up(length, chunks * chunk_elements(bits)); }

  double copy_bytes() const {
    double bytes = double(padded_length()) * bits / 8;
    for (const Axis& axis : axes) bytes *= max(axis.length, 1) + axis.padding;
    return bytes;
  }

  // Of the copy, in elements.
  offset_t copy_stride(int axis) const {
    offset_t stride = padded_length();
    for (int i = axis + 1; i < most_axes; ++i) stride *= max(axes[i].length, 1) + axes[i].padding;
    return axes[axis].length + axes[axis].padding > 1 ? stride : 0;
  }
};

// What the copies of one call amount to.
struct Copies {
  static constexpr double most_bytes = 1 << 30;  // of each
  double bytes = 0, gathered_bytes = 0;          // the second are read an element at a time
};

// All but `to`.
inline Repack repack_of(const Lines& lines) {
  const int width = chunk_elements(lines.bits), half = width / 2;
  Repack::Axis axes[Lines::most_axes];
  int rank = 0, closest = 0;
  bool aligned = aligned_to(lines.data, chunk_bytes / 2);
  for (int i = Lines::most_axes; i-- > 0;) {
    const auto [length, stride, padding] = lines.axes[i];
    if (length + padding <= 1) continue;
    Repack::Axis* inner = rank ? axes + rank - 1 : nullptr;
    if (inner && inner->filled == index_t(inner->length.value) &&
        inner->from_stride * inner->filled == stride) {
      inner->length.value *= length + padding, inner->filled *= length;
    } else {
      axes[rank++] = {
          {unsigned(length + padding), 0, 0}, length, index_t(lines.copy_stride(i)), stride};
    }
  }
  if (rank == 0) axes[rank++] = {{1, 0, 0}, 1, 0, 0};
  for (int i = 1; i < rank; ++i) {
    if (magnitude(axes[i].from_stride) < magnitude(axes[closest].from_stride)) closest = i;
  }

  Repack job{};
  job.items = 1;
  for (int i = 0; i < rank; ++i) {
    axes[i].length = Divisor::of(axes[i].length.value);
    if (i == closest) continue;
    job.outer[job.rank++] = axes[i];
    job.items *= axes[i].length.value;
    aligned &= axes[i].from_stride % half == 0;
  }
  job.from = lines.data;
  job.element_stride = lines.element_stride;
  job.line_length = lines.length;
  job.chunks = lines.padded_length() / width;
  job.lines = axes[closest];
  const index_t count = job.lines.length.value;
  const bool squares = aligned && lines.bits > 8 && job.lines.from_stride == 1 &&
                       (count | lines.element_stride) % half == 0 && job.lines.filled == count;
  const bool halves =
      aligned && lines.element_stride == 1 && (lines.length | job.lines.from_stride) % half == 0;
  job.loads = squares ? Repack::squares : halves ? Repack::halves : Repack::elements;
  // Neighbouring threads read neighbours. If those are of different lines, a few chunks of each
  // still make whole sectors of the copy.
  const bool along = magnitude(lines.element_stride) <= magnitude(job.lines.from_stride);
  const index_t near = min(job.chunks, along ? job.chunks : squares ? 4 : 2);
  job.near = Divisor::of(near);
  job.far = Divisor::of(ceil_div(job.chunks, near));
  job.spread = Divisor::of(ceil_div(count, squares ? width : Repack::scattered_lines));
  job.items *= job.near.value * job.far.value * job.spread.value;
  return job;
}

// Says why the operand cannot be copied, or else counts it.
inline const char* add_copy(Copies& copies, const Lines& lines) {
  const double bytes = lines.copy_bytes();
  if (bytes > Copies::most_bytes) return " must be repacked for this tile, and is over 1 GiB";
  copies.bytes += bytes;
  if (bytes > 0 && repack_of(lines).loads == Repack::elements) copies.gathered_bytes += bytes;
  return nullptr;
}

// Collects the copies of a call, and makes them in one launch.
class Repacker {
 public:
  Repacker(Launcher& launcher, int threads)
      : launcher_(launcher), threads_(side_threads(threads)) {}

  // Gives the address of the copy.
  void* add(const Lines& lines) {
    Repack& job = record_.operands[count_++] = repack_of(lines);
    record_.blocks += ceil_div(job.items, threads_);
    if (count_ == 1) record_.first_blocks = record_.blocks;
    return job.to = launcher_.workspace(size_t(lines.copy_bytes()));
  }

  // `repacking` is a member of `arguments`, whose others do not matter.
  template <class Arguments>
  void launch(const Arguments& arguments, Repacking& repacking) {
    repacking = record_;
    if (record_.blocks) launcher_.launch({record_.blocks, threads_}, arguments);
    repacking.blocks = record_.blocks = 0;
  }

 private:
  Launcher& launcher_;
  const int threads_;
  int count_ = 0;
  Repacking record_{};
};

}  // namespace ck::host
