// Failures of the C interface, as exceptions.
#pragma once

#include <stdexcept>
#include <string>

#include "ck/ck.h"
#include "ck/config.h"

namespace ck_kernels {

class Error : public std::runtime_error {
 public:
  Error(ck_status status, const std::string& message, int operand = -1)
      : std::runtime_error(message), status_(status), operand_(operand) {}

  ck_status status() const noexcept { return status_; }
  int operand() const noexcept { return operand_; }  // the slot at fault, or -1

 private:
  ck_status status_;
  int operand_;
};

namespace detail {

inline void check(ck_status status) {
  if (status != CK_OK) throw Error(status, ck_last_error()->message, ck_last_error()->operand);
}

// Throws if the install lacks something that the program's config.h says is built.
inline void check_config() {
  [[maybe_unused]] static const bool checked = (check(ck_check_config(CK_CONFIG_NEEDS)), true);
}

}  // namespace detail
}  // namespace ck_kernels
