// Inside the runtime a failure is thrown; the C interface turns it into a status.
#pragma once

#include <string>

#include "ck/ck.h"
#include "float_mode.hpp"

#define CK_PRINTF(pattern, first) __attribute__((format(printf, pattern, first)))

namespace ck::runtime {

// The fields of ck_error.
struct Error {
  Error(ck_status code = CK_OK, std::string text = "");
  Error(const Error&);
  Error& operator=(const Error&);
  ~Error();

  ck_status status;
  int operand = -1;
  std::string message;
  std::string op, inputs, output, layouts, epilogue, instance, architecture, target, pack_folder;
  std::string axes;
};

std::string format(const char* pattern, ...) CK_PRINTF(1, 2);
std::string format_list(const char* pattern, __builtin_va_list arguments);

[[noreturn, gnu::cold]] void fail(ck_status status, const char* pattern, ...) CK_PRINTF(2, 3);

// Call it in a catch block: keeps the exception for ck_last_error, and gives its status.
ck_status record_current_exception() noexcept;

const ck_error& last_error();

template <class Body>
ck_status guarded(Body body) noexcept {
  const DefaultFloatMode mode;
  try {
    body();
    return CK_OK;
  } catch (...) {
    return record_current_exception();
  }
}

// Runs `cleanup` after `body`, whether that fails or not. Unlike a destructor it may fail too; if
// both do, the first failure is the one that is thrown.
template <class Body, class Cleanup>
void then_always(Body body, Cleanup cleanup) {
  try {
    body();
  } catch (...) {
    try {
      cleanup();
    } catch (const Error&) {
    }
    throw;
  }
  cleanup();
}

// For the pointers that the C interface is given.
template <class T>
T& required(T* pointer, const char* name) {
  if (!pointer) fail(CK_INVALID_ARGUMENT, "the argument `%s` must not be null", name);
  return *pointer;
}

}  // namespace ck::runtime
