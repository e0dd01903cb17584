// What the kinds share whose kernels are the tile loop: its launch, its cost and its epilogue.
#pragma once

#include "ck/core/cpu_context.hpp"
#include "ck/host/launches.hpp"

namespace ck::host {

struct ProductFacts {
  int layout, a_bits, b_bits, output_bits;
  int threads, tile_m, tile_n, k_bytes, vector_bytes, stages;
  int dynamic_shared;  // whether the launch gives the kernel its shared memory
  int speed;           // of its family, in percent of a matrix unit's

  explicit ProductFacts(const Record& record)
      : layout(record.layout),
        a_bits(record.bits[1]),
        b_bits(record.bits[2]),
        output_bits(record.bits[0]),
        threads(record.number("threads")),
        tile_m(record.number("tile_m")),
        tile_n(record.number("tile_n")),
        k_bytes(record.number("k_bytes")),
        vector_bytes(record.number("vector_bytes")),
        stages(record.number("stages")),
        dynamic_shared(record.number("dynamic_shared")),
        speed(max(record.number("speed"), 1)) {}

  offset_t tile_count(index_t m, index_t n) const {
    return offset_t(ceil_div(m, tile_m)) * ceil_div(n, tile_n);
  }

  TileGrid tile_grid(index_t m, index_t n) const {
    return TileGrid::of(ceil_div(m, tile_m), ceil_div(n, tile_n));
  }

  int shared_bytes() const {
    return dynamic_shared ? product_shared_bytes(threads, tile_m, tile_n, k_bytes, stages,
                                                 accumulator_bytes(a_bits))
                          : 0;
  }

  // For `tiles` tiles that each sum `k` terms. The model only has to rank instances: the time is
  // that of the busiest compute unit.
  Fit fit_gpu(double tiles, double k, int shared, const Gpu& gpu) const {
    if (!launchable(tiles, threads)) return too_many_blocks;
    if (shared > gpu.max_shared_bytes) return rejected("the GPU has too little shared memory");
    const double area = double(tile_m) * tile_n;
    const double reuse = area / (tile_m + tile_n);  // products for each element loaded
    const double rate = reuse / (reuse + 32) * speed / 100;
    const double rounds = ceil_div<offset_t>(offset_t(tiles), gpu.compute_units);
    constexpr double epilogue_terms = 256;  // what filling the stages and storing a tile are worth
    return {rounds * area * (k / rate + epilogue_terms) * (vector_bytes ? 1 : 5)};
  }

  // For a product whose result has `few` rows or columns at least, seen from its larger operand.
  // Every tile takes every problem. Those beside the wide one save its padding and its
  // transposition of that operand, but reuse too little to win with more than a few rows. The
  // threads must not count: tiles sum in different orders.
  Fit fit_cpu(double few, double depth, bool along_k) const {
    const bool thin = few <= 4, dots = along_k && depth >= 32;
    if (cpu::Tile(tile_n) == cpu::Tile::dot) return {thin && dots ? 0.5 : 3};
    if (cpu::Tile(tile_n) == cpu::Tile::flat) return {thin && !dots ? 0.5 : 2};
    return {1};
  }
};

inline EpilogueScalars epilogue_scalars(const Call& call) {
  return {call.number("scale", call.number("alpha", 1)), call.number("beta", 1),
          int(call.number("relu")), int(call.number("zero_point"))};
}

}  // namespace ck::host
