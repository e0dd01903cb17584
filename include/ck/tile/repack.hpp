// The launch before a product whose operands cannot be loaded in chunks: it copies them to a form
// that can. That costs one pass over them, and the tile loop makes many.
#pragma once

#include "ck/arch/device.hpp"
#include "ck/core/launch.hpp"

namespace ck::tile {

template <int ElementBytes>
class RepackItem {
  using T = typename arch::Raw<ElementBytes>::type;
  using Element = conditional_t<ElementBytes == 8, unsigned long long, T>;
  static constexpr int width = chunk_bytes / ElementBytes, half = width / 2;
  using Half = unsigned long long;
  using Chunk = native_t<Element, width>;

 public:
  CK_INLINE RepackItem(const Repack& job, index_t item) : job_(job) {
    const Quotient near = job.near.divide(item), along = job.spread.divide(near.quotient);
    Quotient rest = job.far.divide(along.quotient);
    const index_t chunk = rest.remainder * job.near.value + near.remainder;
    line_ = along.remainder;
    exists_ = chunk < job.chunks;
    elements_ = job.line_length - chunk * width;
    from_ = static_cast<const Element*>(job.from) + chunk * width * job.element_stride;
    to_ = static_cast<Element*>(job.to) + chunk * width;
    CK_NO_UNROLL
    for (int i = 0; i < job.rank; ++i) {
      const Repack::Axis& axis = job.outer[i];
      rest = axis.length.divide(rest.quotient);
      from_ += rest.remainder * axis.from_stride;
      to_ += rest.remainder * axis.to_stride;
      if (rest.remainder >= axis.filled) elements_ = 0;
    }
  }

  CK_INLINE void copy() const {
    if (!exists_) return;
    if (ElementBytes > 1 && job_.loads == Repack::squares) return transpose();
    Chunk chunks[Repack::scattered_lines];
    job_.loads == Repack::halves ? load<Half>(chunks, half)
                                 : load<Element>(chunks, job_.element_stride);
    CK_UNROLL
    for (int j = 0; j < Repack::scattered_lines; ++j) {
      const index_t line = line_ + j * job_.spread.value;
      if (line < index_t(job_.lines.length.value)) store(line, chunks[j]);
    }
  }

 private:
  template <class Piece>
  CK_INLINE void load(Chunk (&chunks)[Repack::scattered_lines], offset_t step) const {
    constexpr int pieces = chunk_bytes / sizeof(Piece);
    CK_UNROLL
    for (int j = 0; j < Repack::scattered_lines; ++j) {
      const index_t line = line_ + j * job_.spread.value;
      const Element* from = from_ + line * job_.lines.from_stride;
      const int count = line < job_.lines.filled ? elements_ : 0;
      native_t<Piece, pieces> loaded;
      CK_UNROLL
      for (int i = 0; i < pieces; ++i, from += step)
        loaded[i] = arch::load_global_ahead<Piece>(from, i * (width / pieces) < count);
      chunks[j] = bit_cast<Chunk>(loaded);
    }
  }

  CK_INLINE void transpose() const {
    const index_t lines[] = {line_ * half, (line_ + index_t(job_.spread.value)) * half};
    const bool exists[] = {true, lines[1] < job_.lines.filled};
    Vector<Element, half> across[2][width];
    CK_UNROLL
    for (int at = 0; at < 2 * width; ++at) {
      const int h = at % 2, i = at / 2;
      across[h][i] = arch::load_global_ahead<Vector<Element, half>>(
          from_ + lines[h] + i * job_.element_stride, exists[h] && i < elements_);
    }
    CK_UNROLL
    for (int j = 0; j < width; ++j) {
      Chunk chunk;
      CK_UNROLL
      for (int i = 0; i < width; ++i) chunk[i] = across[j / half][i][j % half];
      if (exists[j / half]) store(lines[j / half] + j % half, chunk);
    }
  }

  CK_INLINE void store(index_t line, Chunk chunk) const {
    arch::store_global(to_ + line * job_.lines.to_stride, chunk);
  }

  const Repack& job_;
  const Element* from_;
  Element* to_;
  index_t line_, elements_;
  bool exists_;
};

template <class P>
CK_INLINE void repack(const Repacking& repacking) {
  constexpr int threads = side_threads(P::threads);
  const bool second = arch::block_index() >= repacking.first_blocks;
  const Repack& job = repacking.operands[second];
  const index_t item = (arch::block_index() - second * repacking.first_blocks) * threads +
                       arch::thread_of<threads>();
  if (item < job.items) RepackItem<sizeof(typename P::input0)>(job, item).copy();
}

}  // namespace ck::tile
