#include "openmp.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "../float_mode.hpp"
#include "shares.hpp"

namespace ck::cpu {
namespace {

std::atomic<ck_openmp_parallel> start_team;
std::atomic<int (*)()> team_size;

// GNU's runtime would wait in a forked child for threads that it no longer has.
[[maybe_unused]] const int leaves_team_at_fork =
    pthread_atfork(nullptr, nullptr, [] { start_team = nullptr; });

struct TeamJob {
  Shares shares;
  int threads;
  pthread_t caller = pthread_self();
  std::atomic<int> helpers = 0;
};

void take_part(void* data) {
  TeamJob& job = *static_cast<TeamJob*>(data);
  const int seat = pthread_equal(job.caller, pthread_self()) ? 0 : ++job.helpers;
  if (seat >= job.threads) return;
  const runtime::DefaultFloatMode mode;
  job.shares.drain(seat);
}

}  // namespace

void use_openmp(ck_openmp_parallel parallel, int (*max_threads)()) {
  team_size = max_threads;
  start_team = parallel;
}

int within_openmp(int threads) {
  const auto size = team_size.load();
  return size ? std::min(threads, size()) : threads;
}

bool run_on_openmp(offset_t count, int threads, LoopBody body, const void* closure) noexcept {
  const auto parallel = start_team.load();
  if (!parallel) return false;
  TeamJob job{{count, threads, body, closure}, threads};
  parallel(take_part, &job, 0, 0);  // the whole team: a smaller one would end the other threads
  return true;
}

}  // namespace ck::cpu
