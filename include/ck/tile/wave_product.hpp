// A workgroup's tile of sums, of which each wave multiplies one rectangle.
#pragma once

#include "ck/tile/fragments.hpp"

namespace ck::tile {

// The width of a wave's rectangle: near to a square, which reads least, but no narrower than it is
// high, which writes longer rows, and within the 64 columns that the epilogue takes at once.
constexpr int wave_columns(int tile_m, int tile_n, int waves) {
  int columns = min(tile_n, 64);
  while (columns * columns >= 4 * tile_m * tile_n / waves) columns /= 2;
  return columns;
}

template <class Unit>
concept ReadsPairs = Unit::reads_pairs;

// P is an instance's parameters. The tile loop calls start, and finish once its loads are issued.
template <class P, bool AAlongK, bool BAlongK>
struct WaveProduct {
  using Unit = arch::MatrixUnit<typename P::family, typename P::input0>;
  static constexpr int waves = P::threads / arch::wave_size;
  static constexpr int tile_k = P::k_bytes / sizeof(typename Unit::Operand);
  static constexpr int wave_n = wave_columns(P::tile_m, P::tile_n, waves);
  static constexpr int waves_n = exact_div(number<P::tile_n>, number<wave_n>);
  static constexpr int wave_m = exact_div(number<P::tile_m * waves_n>, number<waves>);
  static constexpr int step_k = Unit::groups * Unit::run;
  static constexpr int steps = exact_div(number<tile_k>, number<step_k>);

  // Pairs are made from whole chunks that need no conversion.
  template <class Shape, class Input, bool AlongK>
  using Reader = conditional_t<ReadsPairs<Unit> && !AlongK && P::vector_bytes != 0 &&
                                   is_same<Input, typename Unit::Operand>,
                               PairReader<Shape>, FragmentReader<Shape, AlongK>>;
  using A =
      Reader<FragmentShape<Unit, true, P::tile_m, wave_m, tile_k>, typename P::input0, AAlongK>;
  using B =
      Reader<FragmentShape<Unit, false, P::tile_n, wave_n, tile_k>, typename P::input1, BAlongK>;

  typename Unit::Result sums[A::count][B::count] = {};

  static CK_INLINE int wave() { return arch::thread_of<P::threads>() / arch::wave_size; }
  static CK_INLINE int first_row() { return wave() / waves_n * wave_m; }
  static CK_INLINE int first_column() { return wave() % waves_n * wave_n; }

  static constexpr bool asynchronous = false;
  static CK_INLINE void publish() {}

  // Asynchronous copies have whole stages to spare, so they are issued behind the first products,
  // while the matrix unit is busy. Loads into registers need all the time that they can get.
  static constexpr bool rolled = is_same<typename P::family, family::dl>;
  static constexpr int early_steps = arch::has_async_copy && !rolled && P::stages > 2 ? 1 : 0;

  CK_INLINE void start(arch::Shared a, arch::Shared b) {
    if constexpr (early_steps != 0) multiply(a, b, 0);
  }

  CK_INLINE void finish(arch::Shared a, arch::Shared b) {
    if constexpr (rolled) {
      // One step is already hundreds of instructions.
      CK_NO_UNROLL
      for (int step = 0; step < steps; ++step) multiply(a, b, step * step_k);
    } else {
      CK_UNROLL
      for (int step = early_steps; step < steps; ++step) multiply(a, b, step * step_k);
    }
  }

 private:
  CK_INLINE void multiply(arch::Shared a, arch::Shared b, int k) {
    typename A::Run a_runs[A::count], b_runs[B::count];
    A::read(a, first_row(), k, a_runs);
    B::read(b, first_column(), k, b_runs);
    Unit::multiply(a_runs, b_runs, sums);
  }
};

}  // namespace ck::tile
