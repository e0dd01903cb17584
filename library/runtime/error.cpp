#include "error.hpp"

#include <cstdarg>
#include <cstdio>
#include <new>
#include <stdexcept>

#include "per_thread.hpp"

namespace ck::runtime {
namespace {

constexpr ck_error bare_error(ck_status status, const char* message) {
  return {status, -1, message, "", "", "", "", "", "", "", "", "", ""};
}

thread_local ck_error last_view = bare_error(CK_OK, "");

void keep(const Error& error) {
  const Error& kept = per_thread<Error>() = error;
  last_view = {kept.status,           kept.operand,
               kept.message.c_str(),  kept.op.c_str(),
               kept.inputs.c_str(),   kept.output.c_str(),
               kept.layouts.c_str(),  kept.epilogue.c_str(),
               kept.instance.c_str(), kept.architecture.c_str(),
               kept.target.c_str(),   kept.pack_folder.c_str(),
               kept.axes.c_str()};
}

}  // namespace

Error::Error(ck_status code, std::string text) : status(code), message(std::move(text)) {}
Error::Error(const Error&) = default;
Error& Error::operator=(const Error&) = default;
Error::~Error() = default;

std::string format_list(const char* pattern, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  const int length = std::vsnprintf(nullptr, 0, pattern, again);
  va_end(again);
  std::string text(length > 0 ? length : 0, '\0');
  std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
  return text;
}

std::string format(const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  std::string text = format_list(pattern, arguments);
  va_end(arguments);
  return text;
}

void fail(ck_status status, const char* pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  Error error(status, format_list(pattern, arguments));
  va_end(arguments);
  throw error;
}

ck_status record_current_exception() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      keep(error);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::invalid_argument& error) {
      keep(Error(CK_INVALID_ARGUMENT, error.what()));
    } catch (const std::exception& error) {
      keep(Error(CK_INTERNAL_ERROR, error.what()));
    }
  } catch (const std::bad_alloc&) {
    last_view = bare_error(CK_OUT_OF_MEMORY, "the host is out of memory");
  } catch (...) {
    last_view = bare_error(CK_INTERNAL_ERROR, "an exception of unknown type was thrown");
  }
  return static_cast<ck_status>(last_view.status);
}

const ck_error& last_error() { return last_view; }

}  // namespace ck::runtime
