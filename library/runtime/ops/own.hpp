// What buildcfg generates of the library that the runtime is built with.
#pragma once

#include "ck/host/kind.hpp"

namespace ck::runtime {

struct OwnKind {
  const char* name;
  const host::Kind* kind;
};

extern const OwnKind own_kinds[];  // ends with a null name
extern const char declared_ops[];

}  // namespace ck::runtime
