// How much of the CPU this process may use.
#pragma once

#include "ck/core/cpu_context.hpp"

namespace ck::cpu {

struct Machine {
  InstructionSet instruction_set;
  short threads;
  bool bf16_pairs, int8_quads;  // whether to use AVX512-BF16, and AVX512-VNNI
};

// Found at the first call, and again in a forked child, which often narrows its affinity. Throws
// std::invalid_argument for a bad CK_NUM_THREADS or CK_CPU_ISA.
Machine machine();

const char* name_of(InstructionSet set);

}  // namespace ck::cpu
