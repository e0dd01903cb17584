#include "baseline.hpp"

#include <math.h>

#include "reference.hpp"

namespace ck::profiler {
namespace {

ck_device best_witness(const Workload& workload) {
  try {
    return Workload(workload.settings, 0).device;
  } catch (const Error&) {
    return workload.device;
  }
}

}  // namespace

Baseline::Baseline(const Workload& workload, std::uint64_t seed)
    : workload_(workload), other_(workload.settings, best_witness(workload)) {
  other_.create_operands(seed);
  other_.run_and_fetch();
}

std::string Baseline::mismatch() const {
  for (int slot = 0; slot < workload_.declared.operand_count; ++slot) {
    if (!workload_.declared.is_written(slot)) continue;
    const Array &found = workload_.arrays[slot], &expected = other_.arrays[slot];
    // Two orders of a sum differ by a share of its terms, which may be larger than its result.
    double typical = 0;
    for (int64_t i = 0; i < found.size(); ++i) typical += fabs(expected.stored(i)) / found.size();
    const int dtype = found.view().dtype;
    const double share = 2 * epsilon_of(dtype) + summation_error(workload_.arrays[1].view().dtype);
    for (int64_t i = 0; i < found.size(); ++i) {
      const double value = found.stored(i), wanted = expected.stored(i);
      if (value == wanted || fabs(value - wanted) <= share * (fabs(wanted) + typical)) continue;
      const char* name = workload_.declared.operands[slot].name;
      if (isnan(value)) return format("the element of %s at offset %ld is NaN", name, i);
      return format("the element of %s at offset %ld is %.9g, and %s gives %.9g", name, i, value,
                    instance().id, wanted);
    }
  }
  return "";
}

}  // namespace ck::profiler
