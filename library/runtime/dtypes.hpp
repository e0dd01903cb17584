// The data types.
#pragma once

#include <string_view>

#include "ck/ck.h"
#include "ck/core/dtype_rows.hpp"

namespace ck::runtime {

struct DtypeFacts {
  const char* name;
  int bits;
  int indexed;  // the type that an index names it by, which leaves the encoding to its target
  std::string_view fp8_encoding;
  bool is_input;  // otherwise, it is only for results, biases and masks
  std::string_view other_names;
};

// Indexed by ck_dtype.
#define CK_ROW(name, code, type, ...) {#name, __VA_ARGS__},
inline constexpr DtypeFacts dtypes[] = {{"absent", 0, CK_ABSENT, "", false, ""}, CK_DTYPES(CK_ROW)};
#undef CK_ROW
inline constexpr int dtype_count = sizeof dtypes / sizeof *dtypes;

// CK_ABSENT for a name that this runtime does not know.
inline int dtype_named(std::string_view name) {
  int code = dtype_count - 1;
  while (code > 0 && dtypes[code].name != name) --code;
  return code;
}

}  // namespace ck::runtime
