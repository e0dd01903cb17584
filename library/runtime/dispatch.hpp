// Chooses the instance for each step of a call.
#pragma once

#include "calls/steps.hpp"
#include "device.hpp"
#include "tuning.hpp"

namespace ck::runtime {

// A call that has passed every check, with the instances that will run it.
struct Dispatched : Steps {
  explicit Dispatched(Call& call);

  // After a move: a kind may ask more of an address than that it is as aligned as before.
  void confirm();

  host::Fit fit(const Step& step, const Instance& instance) const;

  Device& device;
  const Tuning* tuning = tuning_so_far();  // that the instances were chosen under

 private:
  void choose(Step& step);
};

}  // namespace ck::runtime
