// Loads a unit when one of its instances is first called.
#pragma once

#include "device.hpp"

namespace ck::runtime {

// The instance's entry point on the CPU, or its function on a GPU, which must have been entered.
void* function_of(Instance& instance, Device& device);

// Checks a library of host code, and opens it for good.
const void* host_symbol(const Unit& unit, const char* symbol);

}  // namespace ck::runtime
