// Chooses how a product runs on this machine.
#pragma once

#include "loops.hpp"
#include "machine.hpp"

namespace ck::cpu {

void multiply(const Product<double, double>& product, const Loops& loops, const Machine& machine,
              Context& context);
template <class Sum>
void multiply(const Product<float, Sum>& product, const Loops& loops, const Machine& machine,
              Context& context);

}  // namespace ck::cpu
