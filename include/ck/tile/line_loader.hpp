// Moves whole lines of a matrix to a shared tile, padded with zeros on both axes.
//
// Unlike a Stager, it has both chunks and single elements. The loop for those is small, so a kernel
// can choose at run time, and needs no second instance for unaligned operands.
#pragma once

#include "ck/arch/device.hpp"
#include "ck/core/arguments.hpp"
#include "ck/tile/shared_tile.hpp"

namespace ck::tile {

template <class T>
struct Line {
  const T* start;
  bool valid;
};

// `line_of(first, further)` gives the Line of the tile's line first + further, where the two have
// no bit in common.
template <class T, class Tile, int Threads>
class LineLoader {
  using To = typename Tile::Element;
  using Chunk = native_t<unsigned, 4>;
  static constexpr int width = chunk_bytes / sizeof(T), across = Tile::line_length / width;
  static constexpr int down = exact_div(number<Threads>, number<across>);
  static constexpr int passes = exact_div(number<Tile::lines>, number<down>);
  static constexpr bool direct = arch::has_async_copy && is_same<T, To>;

 public:
  CK_INLINE LineLoader(arch::Shared tile, index_t length) : tile_(tile), length_(length) {}

  // These three are for lines that are contiguous, aligned and of whole chunks.
  template <class LineOf>
  CK_INLINE void start(LineOf line_of) {
    CK_UNROLL
    for (int pass = 0; pass < passes; ++pass) {
      issue(pass, line_of(first_line(), pass * down), loads_[pass]);
    }
  }

  CK_INLINE void finish() const {
    CK_UNROLL
    for (int pass = 0; pass < (direct ? 0 : passes); ++pass) store(pass, loads_[pass]);
  }

  // Both at once, for at least the first `lines` of a tile that is loaded only once.
  template <class LineOf>
  CK_INLINE void copy(LineOf line_of, int lines) {
    CK_NO_UNROLL
    for (int pass = 0; pass * down < lines; ++pass) {
      issue(pass, line_of(first_line(), pass * down), loads_[0]);
      if constexpr (!direct) store(pass, loads_[0]);
    }
  }

  // For lines of any stride.
  template <class LineOf>
  CK_INLINE void gather(LineOf line_of, offset_t stride) const {
    CK_NO_UNROLL
    for (int pass = 0; pass < passes; ++pass) {
      const Line<T> line = line_of(first_line(), pass * down);
      const T* from = line.start + element() * stride;
      const int count = line.valid ? length_ - element() : 0;
      arch::Packed<T, width> values;
      CK_UNROLL
      for (int i = 0; i < width; ++i, from += stride) {
        values[i] = arch::load_global_or_zero<typename arch::Raw<sizeof(T)>::type>(from, i < count);
      }
      store(pass, bit_cast<Chunk>(values));
    }
  }

 private:
  static CK_INLINE int first_line() { return arch::thread_of<Threads>() / across; }
  static CK_INLINE int element() { return arch::thread_of<Threads>() % across * width; }

  CK_INLINE arch::Shared place(int pass, int within = 0) const {
    const int near = pass * down % Tile::swizzle_period;
    return tile_ + Tile::offset(first_line() + near, element() + within, pass * down - near);
  }

  CK_INLINE void issue(int pass, Line<T> line, Chunk& load) const {
    const bool valid = line.valid && element() < length_;
    if constexpr (direct) {
      arch::copy_async(place(pass), line.start + element(), valid);
    } else {
      load = arch::load_global_or_zero<Chunk>(line.start + element(), valid);
    }
  }

  CK_INLINE void store(int pass, Chunk chunk) const {
    constexpr int length = Tile::chunk_length;
    const auto parts = bit_cast<Vector<Vector<T, length>, width / length>>(chunk);
    if constexpr (is_same<T, To>) return arch::store_shared(place(pass), chunk);
    CK_UNROLL
    for (int i = 0; i < width / length; ++i) {
      arch::store_shared(place(pass, i * length), convert_each<To>(parts[i]));
    }
  }

  arch::Shared tile_;
  index_t length_;
  Chunk loads_[passes];
};

}  // namespace ck::tile
