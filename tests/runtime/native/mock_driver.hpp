// What the mock drivers share: devices, a log of what they were asked to do, and planted failures.
// Device memory is host memory, and no kernel runs.
#pragma once

#include <pthread.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
int mock_calls = 0;          // how many calls that can fail were made
int mock_workspaces = 0;     // not yet freed
int mock_events = 0;         // not yet destroyed
int mock_capturing = 0;      // whether the streams of the calls are being captured
int mock_other_capture = 0;  // whether another thread captures a graph; a careless call ends that
}

namespace {

char architectures[4][64];
int device_count = 0;
int failing_call = 0, failure_code = 0;
char log_text[1 << 16];
std::size_t log_length = 0;
pthread_mutex_t log_mutex = PTHREAD_MUTEX_INITIALIZER;
thread_local int current_device = -1;
const void* last_allocation = nullptr;
int last_allocation_device = -1;

// A full log drops lines.
__attribute__((format(printf, 1, 2))) void note(const char* pattern, ...) {
  pthread_mutex_lock(&log_mutex);
  if (log_length + 512 < sizeof log_text) {
    va_list arguments;
    va_start(arguments, pattern);
    log_length += std::vsnprintf(log_text + log_length, 510, pattern, arguments);
    va_end(arguments);
    log_text[log_length++] = '\n';
  }
  pthread_mutex_unlock(&log_mutex);
}

int planted_failure() {
  return __atomic_add_fetch(&mock_calls, 1, __ATOMIC_RELAXED) == failing_call ? failure_code : 0;
}

// Both vendors number these modes and this error alike.
constexpr int global_mode = 0, relaxed_mode = 2, capture_unsupported = 900;
thread_local int capture_mode = global_mode;

int exchange_capture_mode(int* mode) {
  const int previous = capture_mode;
  capture_mode = *mode;
  *mode = previous;
  return 0;
}

// For the calls that are unsafe during a capture.
bool destroys_capture() {
  if (capture_mode == relaxed_mode || !(mock_other_capture || mock_capturing)) return false;
  mock_other_capture = 0;
  return true;
}

long number(const void* handle) { return reinterpret_cast<long>(handle); }

void* allocate(std::size_t bytes) {
  if (bytes >= 1 << 20) note("keep %zu MB device=%d", bytes >> 20, current_device);
  void* memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  last_allocation = memory;
  last_allocation_device = current_device;
  return memory;
}

void* take_workspace(void* stream) {
  note("allocate stream=%ld", number(stream));
  return reinterpret_cast<void*>(0x100000L *
                                 __atomic_add_fetch(&mock_workspaces, 1, __ATOMIC_RELAXED));
}

void return_workspace(void* stream) {
  note("free stream=%ld", number(stream));
  __atomic_sub_fetch(&mock_workspaces, 1, __ATOMIC_RELAXED);
}

struct MockFunction {
  char name[128];
  int device;
  int shared_limit;
};

MockFunction* make_function(const char* name) {
  auto* function = new MockFunction{{}, current_device, 48 << 10};
  std::snprintf(function->name, sizeof function->name, "%s", name);
  return function;
}

// Whether a real driver would take the launch.
bool launch(const MockFunction& function, unsigned blocks, unsigned shared_bytes, void* stream) {
  note("launch %s device=%d stream=%ld", function.name, current_device, number(stream));
  return function.device == current_device && blocks > 0 &&
         static_cast<int>(shared_bytes) <= function.shared_limit;
}

}  // namespace

extern "C" {

void mock_add_device(const char* architecture) {
  std::snprintf(architectures[device_count++], sizeof *architectures, "%s", architecture);
}

// For programs that know nothing of the mock.
__attribute__((constructor)) static void add_device_of_environment() {
  if (const char* architecture = std::getenv("MOCK_DEVICE")) mock_add_device(architecture);
}

void mock_fail_call(int nth, int code) {
  failing_call = mock_calls + nth;
  failure_code = code;
}

int mock_capture_mode() { return capture_mode; }

int mock_current_device() { return current_device; }

const char* mock_take_log() {
  log_text[log_length] = '\0';
  log_length = 0;
  return log_text;
}
}
