// Finds an op by its name, and its kind.
#pragma once

#include "ops/declaration.hpp"

namespace ck::runtime {

// The ops of the library that this runtime was built with, whatever the selection.
const Declarations& own_declarations();

// The runtime's own, or else that of the first pack that declares it. Null if there is none.
const Declaration* find_op(const char* name);

// The same, but fails with the names that there are.
const Declaration& op_named(const char* name);

// The records of every op that find_op finds.
std::string all_declarations();

// Null for a composed op, and for one whose kind this runtime lacks; `why_not` then says so.
const host::Kind* kind_of(const Declaration& op, std::string* why_not = nullptr);

// A layout's place among those of a kind, or -1.
int layout_index(const host::Kind& kind, std::string_view layout);
std::string layouts_text(const host::Kind* kind, unsigned layouts);

}  // namespace ck::runtime
