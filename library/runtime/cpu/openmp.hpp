// The threads of the program's OpenMP runtime, in place of our pool. Its idle threads spin for
// milliseconds after each of the program's loops, and would hold the cores that ours need.
#pragma once

#include "ck/ck.h"
#include "thread_pool.hpp"

namespace ck::cpu {

void use_openmp(ck_openmp_parallel parallel, int (*max_threads)());

// No more than the program has asked of OpenMP for this thread.
int within_openmp(int threads);

// As run_on_pool. False, and nothing is done, if there is no such runtime.
bool run_on_openmp(offset_t count, int threads, LoopBody body, const void* closure) noexcept;

}  // namespace ck::cpu
