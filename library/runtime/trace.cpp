#include "trace.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "description.hpp"
#include "key_table.hpp"
#include "lock.hpp"
#include "records.hpp"

namespace ck::runtime {
namespace {

Mutex trace_mutex;

class Trace {
 public:
  explicit Trace(const char* path)
      : path_(path), file_(open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)) {
    if (file_ < 0) fail_to("open");
    try {
      start();
    } catch (...) {
      close(file_);
      throw;
    }
    // A child must not inherit the mutex in the hands of a thread that it does not have.
    const auto unlock = [] { pthread_mutex_unlock(&trace_mutex.handle); };
    pthread_atfork([] { pthread_mutex_lock(&trace_mutex.handle); }, unlock, unlock);
  }

  void record(const Dispatched& dispatched, const Step& step) {
    const std::uint64_t key = Hash{step.instance->identity}
                                  .add(sizes_key(step.sizes()))
                                  .add(step.call->layouts)
                                  .add(dispatched.whole.declared.key)
                                  .value;
    std::atomic<std::uint64_t>& recent = recent_[key % recent_count];
    if (recent.load(std::memory_order_relaxed) == key) return;
    const Lock lock(trace_mutex);
    if (!seen_.get(key)) {
      const std::string line = describe_step(dispatched, step);
      const std::uint64_t text_key = Hash{}.add(line).value;
      if (!seen_.get(text_key)) append(line + "\n");
      seen_.set(text_key, 1);
      seen_.set(key, 1);
    }
    recent.store(key, std::memory_order_relaxed);
  }

 private:
  static constexpr unsigned recent_count = 4096;

  // Writes the first line, or learns what earlier runs wrote. A file of another kind is left alone.
  void start() {
    // Where the file system has no locks, the worst outcome is a repeated first line.
    const auto set_lock = [this](short type) {
      struct flock whole{};
      whole.l_type = type;
      while (fcntl(file_, F_OFD_SETLKW, &whole) != 0 && errno == EINTR) continue;
    };
    set_lock(F_WRLCK);
    struct stat facts;
    if (fstat(file_, &facts) != 0) fail_to("examine");
    if (facts.st_size == 0 || !S_ISREG(facts.st_mode)) {
      append(format("trace format=%d\n", record_format));
    } else {
      RecordReader record(path_, "trace", CK_BAD_FILE);
      while (record.next()) seen_.set(Hash{}.add(record.line()).value, 1);
      if (!record.ends_with_newline()) append("\n");
    }
    set_lock(F_UNLCK);
  }

  // One write to a file in append mode, so that the lines of processes do not mingle.
  void append(std::string_view text) {
    while (!text.empty()) {
      const ssize_t written = write(file_, text.data(), text.size());
      if (written < 0 && errno != EINTR) fail_to("write to");
      if (written > 0) text.remove_prefix(written);
    }
  }

  [[noreturn]] void fail_to(const char* action) const {
    fail(CK_BAD_FILE, "cannot %s %s: %s", action, path_.c_str(), std::strerror(errno));
  }

  const std::string path_;
  const int file_;
  KeyTable seen_;                                    // the keys of calls, and of lines
  std::atomic<std::uint64_t> recent_[recent_count];  // spares a repeated call the mutex
};

// Not a local static: a child that was forked during its initialisation would wait for ever.
Mutex opening_mutex;
[[maybe_unused]] const int opening_at_fork = release_in_forked_child<opening_mutex>();
std::atomic<bool> trace_settled;
Trace* trace_in_force;

Trace* current_trace() {
  if (trace_settled.load(std::memory_order_acquire)) return trace_in_force;
  const Lock lock(opening_mutex);
  const char* path = std::getenv("CK_TRACE");
  if (!trace_in_force && path && *path) trace_in_force = new Trace(path);
  trace_settled.store(true);
  return trace_in_force;
}

}  // namespace

void trace(const Dispatched& dispatched) {
  try {
    Trace* const file = current_trace();
    if (!file) return;
    for (const Step& step : dispatched) file->record(dispatched, step);
  } catch (Error& error) {
    error.message = "CK_TRACE: " + error.message;
    throw;
  }
}

}  // namespace ck::runtime
