// Runs the entry points of CPU units. Every function may be called from any thread, and after fork.
//
// Each throws std::invalid_argument, with a message for the user, if CK_NUM_THREADS or CK_CPU_ISA
// holds a value that makes no sense.
#pragma once

#include "ck/core/cpu_context.hpp"

namespace ck::runtime {

// CK_NUM_THREADS, or else as many as the affinity mask and the cgroup's quota allow.
int cpu_threads();

// "baseline", "avx2", "avx512" or "amx": the best that the machine has and that CK_CPU_ISA allows.
const char* cpu_instruction_set();

// Returns when the kernel is done. Throws std::bad_alloc if it ran out of working memory.
void run_cpu(cpu::EntryPoint entry, const void* arguments);

}  // namespace ck::runtime
