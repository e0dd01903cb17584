// Chooses the instance for each step of a call.
#pragma once

#include "calls/steps.hpp"
#include "device.hpp"

namespace ck::runtime {

// A call that has passed every check, with the instances that will run it.
struct Dispatched : Steps {
  explicit Dispatched(Call& call);

  Device& device;
};

}  // namespace ck::runtime
