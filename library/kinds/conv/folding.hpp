// The launch before a convolution of very few channels, such as a model's first. It copies the taps
// of the last axes side by side, as further channels, so that a tile's chunks are not mostly zeros.
#pragma once

#include "ck/arch/device.hpp"
#include "kinds/conv/sources.hpp"

namespace ck::tile {

template <class P>
concept Folds = P::folds != 0;

// An item is one chunk of each of a few pixels.
template <class P>
CK_INLINE void fold(const Folding& folding) {
  using T = typename P::input0;
  using Bits = typename arch::Raw<sizeof(T)>::type;
  constexpr int threads = side_threads(P::threads), width = chunk_bytes / sizeof(T);
  const bool second = arch::block_index() >= folding.first_blocks;
  const Fold& job = folding.operands[second];
  const index_t item =
      (arch::block_index() - second * folding.first_blocks) * threads + arch::thread_of<threads>();
  const auto [first, chunk] = job.chunks.divide(item);
  if (first >= job.spread) return;
  const ImageSource<T, P::dims, true, true> image{{job.from, 0, 0, job.window, job.extent},
                                                  job.extent.pixel_count};
  typename decltype(image)::Row pixels[Fold::pixels];
  CK_UNROLL
  for (int j = 0; j < Fold::pixels; ++j)
    pixels[j] = image.row(min(first + j * job.spread, image.rows - 1));
  Bits values[Fold::pixels][width];
  CK_UNROLL
  for (int i = 0; i < width; ++i) {
    const auto term = image.term(chunk * width + i);
    CK_UNROLL
    for (int j = 0; j < Fold::pixels; ++j) {
      const bool inside =
          image.contains(pixels[j], term) && chunk * width + i < job.extent.term_count;
      values[j][i] = arch::load_global_ahead<Bits>(image.at(pixels[j], term), inside);
    }
  }
  CK_UNROLL
  for (int j = 0; j < Fold::pixels; ++j) {
    const index_t pixel = first + j * job.spread;
    arch::store_global_if(static_cast<T*>(job.to) + (pixel * job.chunks.value + chunk) * width,
                          bit_cast<Vector<unsigned, 4>>(values[j]), pixel < image.rows);
  }
}

}  // namespace ck::tile
