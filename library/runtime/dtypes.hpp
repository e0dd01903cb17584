// The data types.
#pragma once

#include <string_view>

#include "ck/ck.h"

namespace ck::runtime {

struct DtypeFacts {
  const char* name;
  int bits;
  int indexed;  // the type that an index names it by, which leaves the encoding to its target
  std::string_view fp8_encoding;
  bool is_input;  // otherwise, it is only for results and biases
};

// Indexed by ck_dtype.
inline constexpr DtypeFacts dtypes[] = {
    {"absent", 0, CK_ABSENT, "", false},   {"fp64", 64, CK_FP64, "", true},
    {"fp32", 32, CK_FP32, "", true},       {"fp16", 16, CK_FP16, "", true},
    {"bf16", 16, CK_BF16, "", true},       {"fp8", 8, CK_FP8, "ocp", true},
    {"bf8", 8, CK_BF8, "ocp", true},       {"int8", 8, CK_INT8, "", true},
    {"int32", 32, CK_INT32, "", false},    {"fp8_fnuz", 8, CK_FP8, "fnuz", true},
    {"bf8_fnuz", 8, CK_BF8, "fnuz", true},
};
inline constexpr int dtype_count = sizeof dtypes / sizeof *dtypes;

// CK_ABSENT for a name that this runtime does not know.
inline int dtype_named(std::string_view name) {
  int code = dtype_count - 1;
  while (code > 0 && dtypes[code].name != name) --code;
  return code;
}

}  // namespace ck::runtime
