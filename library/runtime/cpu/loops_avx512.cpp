// The inner loops for AVX-512.
#include "simd/make_loops.hpp"
#include "simd/word_tiles.hpp"

namespace ck::cpu::avx512 {

constinit const Loops loops = with_word_tiles(make_loops<64>());

}  // namespace ck::cpu::avx512
