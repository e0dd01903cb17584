#include "product.hpp"

#include "blocked_product.hpp"
#include "ck/cpu/kernel.hpp"
#include "in_place_product.hpp"
#include "sliced_product.hpp"
#include "word_product.hpp"

namespace ck::cpu {
namespace {

template <class Real, class Sum>
void in_blocks(const Product<Real, Sum>& product, const TileLoop<Real>& tile,
               const Routines<Real>& routines, Context& context, int threads) {
  const index_t slices = slice_count(product);
  if (slices == 1) return BlockedProduct(product, tile, routines, threads).run(context);

  SlicedProduct sliced(product, slices, routines);
  if (!sliced.allocate(context)) return;
  BlockedProduct(sliced.slices(), tile, routines, threads).run(context);
  sliced.add_up(context);
}

template <class Real, class Sum>
void of_reals(Product<Real, Sum> product, const RealLoops<Real>& loops, Context& context,
              int threads) {
  const TileLoop<Real>& tile = product.tile == Tile::wide   ? loops.wide
                               : product.tile == Tile::flat ? loops.flat
                                                            : loops.dot;
  if (product.a.storage != Storage::real) product.place = nullptr;
  in_blocks(product, tile, routines<Real>(context), context, threads);
}

// Null if the machine has no dot instruction for the type.
const WordLoops* words_for(Storage storage, const Loops& loops, const Machine& machine) {
  const bool amx = machine.instruction_set == InstructionSet::amx;
  if (storage == Storage::bf16)
    return amx ? &loops.bf16_squares : machine.bf16_pairs ? &loops.bf16_pairs : nullptr;
  return amx ? &loops.int8_squares : machine.int8_quads ? &loops.int8_quads : nullptr;
}

}  // namespace

void multiply(const Product<double, double>& product, const Loops& loops, const Machine& machine,
              Context& context) {
  of_reals(product, loops.doubles, context, machine.threads);
}

template <class Sum>
void multiply(const Product<float, Sum>& product, const Loops& loops, const Machine& machine,
              Context& context) {
  const bool may_pair = product.a.pack && product.tile == Tile::wide;
  const WordLoops* words = may_pair ? words_for(product.a.storage, loops, machine) : nullptr;
  if (InPlaceProduct(product, loops, machine.threads).try_run(context, words == &loops.bf16_pairs))
    return;
  if (!words) return of_reals(product, loops.floats, context, machine.threads);
  const Routines<float>& routines = loops.floats.routines;
  in_blocks(WordProduct(product, *words, routines).of_words(), words->tile, routines, context,
            machine.threads);
}

template void multiply(const Product<float, float>&, const Loops&, const Machine&, Context&);
template void multiply(const Product<float, int>&, const Loops&, const Machine&, Context&);

}  // namespace ck::cpu
