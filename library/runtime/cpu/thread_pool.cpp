#include "thread_pool.hpp"

#include <pthread.h>
#include <signal.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>

#include "openmp.hpp"
#include "shares.hpp"

namespace ck::cpu {
namespace {

// Waking a sleeping thread takes tens of microseconds, so a thread looks out for about that long
// before it sleeps. Yielding meanwhile would cost a whole time slice on a busy machine.
template <class Condition>
void linger_until(const Condition& condition) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::microseconds(50);
  while (!condition() && Clock::now() < end) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

struct Job : Shares {
  using Shares::Shares;
  std::atomic<int> helpers = 0;  // pool threads that are in drain(); changed under the lock
  Job* older = nullptr;
};

class Pool {
 public:
  void run(Job& job, int helpers) {
    std::unique_lock lock(mutex_);
    while (threads_ < helpers && start_thread()) ++threads_;
    job.older = newest_;
    newest_ = &job;
    lock.unlock();
    ++posts_;
    for (int woken = 0; woken < helpers; ++woken) posted_.notify_one();

    job.drain(0);
    const auto finished = [&] { return job.helpers == 0; };
    linger_until(finished);

    lock.lock();
    left_.wait(lock, finished);
    Job** link = &newest_;
    while (*link != &job) link = &(*link)->older;
    *link = job.older;
  }

 private:
  // A new thread inherits the signal mask, and the program's signals are not for these threads.
  bool start_thread() {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    const auto main = [](void* pool) -> void* { static_cast<Pool*>(pool)->serve(); };
    const bool started = pthread_create(&thread, nullptr, main, this) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    if (started) {
      pthread_setname_np(thread, "ck-kernels");
      pthread_detach(thread);
    }
    return started;
  }

  Job* job_with_work() const {
    Job* job = newest_;
    while (job && !job->has_work()) job = job->older;
    return job;
  }

  [[noreturn]] void serve() {
    const int seat = ++seats_;
    for (;;) {
      std::unique_lock lock(mutex_);
      Job* job = nullptr;
      posted_.wait(lock, [&] { return (job = job_with_work()) != nullptr; });
      ++job->helpers;
      lock.unlock();

      job->drain(seat);

      lock.lock();
      if (--job->helpers == 0) left_.notify_all();
      const unsigned seen = posts_;
      const bool idle = !job_with_work();
      lock.unlock();
      if (idle) linger_until([&] { return posts_ != seen; });
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_, left_;
  std::atomic<unsigned> posts_ = 0;
  std::atomic<int> seats_ = 0;
  Job* newest_ = nullptr;
  int threads_ = 0;
};

// Never destroyed, so its threads need no joining at exit. A forked child has none of them and may
// find the lock held: it abandons the pool and makes another.
std::atomic<Pool*> current_pool;
[[maybe_unused]] const int abandons_at_fork =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool* pool() {
  Pool* existing = current_pool;
  if (existing) return existing;
  Pool* made = new (std::nothrow) Pool;
  if (current_pool.compare_exchange_strong(existing, made)) return made;
  delete made;
  return existing;
}

}  // namespace

void run_on_pool(offset_t count, int threads, LoopBody body, const void* closure) noexcept {
  if (run_on_openmp(count, threads, body, closure)) return;
  if (count < threads) threads = static_cast<int>(count);
  Job job(count, threads, body, closure);
  if (Pool* shared = pool()) {
    shared->run(job, threads - 1);
  } else {
    job.drain(0);
  }
}

}  // namespace ck::cpu
