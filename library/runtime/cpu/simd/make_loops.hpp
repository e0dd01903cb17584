// Gathers the inner loops for vectors of a given number of bytes.
//
// This folder is compiled once for each instruction set. All that it defines has internal linkage,
// and all that it calls is always inlined: else the linker might pick a copy that the CPU cannot
// run.
#pragma once

#include "../loops.hpp"
#include "blocks.hpp"
#include "in_place_tiles.hpp"
#include "softmax_step.hpp"
#include "spans.hpp"
#include "taps.hpp"
#include "tiles.hpp"
#include "unpacked_product.hpp"
#include "window_tile.hpp"

namespace ck::cpu {
namespace {

template <class Real, int Bytes>
constexpr Routines<Real> make_routines() {
  constexpr int lanes = Bytes / sizeof(Real);
  using Span = Spans<Real, lanes>;
  using Sum = Sums<Real, lanes>;
  Routines<Real> routines{.read = {read_block<Real, Real, lanes>},
                          .write = {write_block<Real, Real, lanes>},
                          .clear = clear_block<Real, lanes>,
                          .add_up = {Sum::template add_up<Real>},
                          .sum_taps = Taps<Real, lanes>::run,
                          .widest_group = Taps<Real, lanes>::widest_group,
                          .sum_slides = {Slides<Real, Real, lanes>::run},
                          .sum_pixels = Pixels<Real, lanes>::run,
                          .weave = weave<Real, lanes>,
                          .apply = Span::apply,
                          .reduce = Sum::reduce,
                          .accumulate = Span::accumulate,
                          .square_deviation = Sum::square_deviation,
                          .exponentiate = Span::exponentiate,
                          .standardize = Span::standardize};
  if constexpr (is_same<Real, float>) {
    const auto add = [&routines]<class T>(Storage storage, T) {
      routines.read[int(storage)] = read_block<T, Real, lanes>;
      if constexpr (sizeof(T) == 2) {
        routines.write[int(storage)] = write_block<T, Real, lanes>;
        routines.add_up[int(storage)] = Sum::template add_up<T>;
        if constexpr (has_conversion<dtype::fp16, lanes>)
          routines.sum_slides[int(storage)] = Slides<T, Real, lanes>::run;
      }
    };
#define CK_ROW(name) add(Storage::name, dtype::name{});
    CK_NARROW_DTYPES(CK_ROW)
#undef CK_ROW
  }
  return routines;
}

// AVX-512 borrows AVX2's routines for doubles: its own are not worth their place in every wheel.
#ifdef __AVX512F__
template <>
constexpr Routines<double> make_routines<double, 64>() {
  return {};
}
#endif

template <class Real, int Bytes>
constexpr RealLoops<Real> make_real_loops() {
  constexpr int lanes = Bytes / sizeof(Real);
  // Two vectors of b and one of a leave 13 of 16 registers for sums, or 29 of AVX-512's 32.
  using Wide = OuterProductTile<Real, lanes, WideShape<Bytes == 64 ? 12 : 6>>;
  using Flat = OuterProductTile<Real, lanes, FlatShape>;
  using Dot = DotProductTile<Real, lanes>;
  return {make_routines<Real, Bytes>(),
          {Wide::blocking, Wide::run},
          {Flat::blocking, Flat::run},
          {Dot::blocking, Dot::run}};
}

template <int Lanes>
constexpr InPlaceLoops make_in_place_loops() {
  using Floats = LineTile<Lanes>;
  InPlaceLoops loops{.least_lines = Floats::lines,
                     .row_step = Lanes,
                     .panel_rows = Floats::panel_rows,
                     .floats = Floats::run};
  const auto add = [&loops]<class T>(Storage storage, T) {
    loops.along_k[int(storage)] = ThinTile<T, Lanes>::along_k;
    loops.along_n[int(storage)] = ThinTile<T, Lanes>::along_n;
  };
  add(Storage::real, float{});
  add(Storage::bf16, dtype::bf16{});
  if constexpr (has_conversion<dtype::fp16, Lanes>) add(Storage::fp16, dtype::fp16{});
  loops.along_k[int(Storage::int8)] = ThinIntegers::along_k;
  loops.along_n[int(Storage::int8)] = ThinIntegers::along_n;
  return loops;
}

template <int Bytes>
constexpr Loops make_loops() {
  return {make_real_loops<float, Bytes>(),
          make_real_loops<double, Bytes>(),
          {{move_block<unsigned char, Bytes>, move_block<unsigned short, Bytes>},
           UnpackedProduct<Bytes / sizeof(float)>::run,
           SoftmaxStep<Bytes / sizeof(float)>::run,
           WindowTile<Bytes / sizeof(float)>::run},
          make_in_place_loops<Bytes / sizeof(float)>()};
}

}  // namespace
}  // namespace ck::cpu
