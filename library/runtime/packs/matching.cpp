#include "packs/matching.hpp"

#include <cstdlib>
#include <cstring>

#include "records.hpp"

namespace ck::runtime {
namespace {

bool is_fixed(const std::string& setting) { return setting == "on" || setting == "off"; }

std::string feature_conflict(const std::string& architecture, const char* feature,
                             const std::string& setting) {
  const bool on = architecture.find(format(":%s+", feature)) != architecture.npos;
  if (!is_fixed(setting) || on == (setting == "on")) return "";
  return format("it needs %s %s, and the device has it %s", feature, setting.c_str(),
                on ? "on" : "off");
}

// Of sm_90a or ptx_90.
int capability(const char* name) {
  const char* number = std::strchr(name, '_');
  return number ? std::atoi(number + 1) : 0;
}

int closeness(const Pack& pack) {
  const std::string_view target = pack.target;
  // A cubin runs on later chips of its generation too; the newest and most specific is best.
  if (target.starts_with("sm_")) return 2 * capability(pack.target) + target.ends_with('a');
  if (pack.ptx_driver) return capability(pack.target) - 500;  // after every cubin
  return (pack.generic ? 0 : 4) + is_fixed(pack.xnack) + is_fixed(pack.sramecc);
}

// A user's copy of one of the library's ops ties with it, and is to win.
int preference(const Pack& pack) { return closeness(pack) + (pack.package.empty() ? 0 : 1000); }

}  // namespace

std::string why_not_usable(const Pack& pack, const DeviceFacts& device) {
  if (pack.refusal) return pack.refusal;
  const std::string chip = device.architecture.substr(0, device.architecture.find(':'));
  // PTX also runs on chips that are newer than its index.
  const bool later = pack.ptx_driver && capability(chip.c_str()) >= capability(pack.target);
  if (!later && !list_contains(pack.runs_on, chip)) return format("it runs on %s", pack.runs_on);
  if (device.cuda_version < pack.ptx_driver) {
    return format("its PTX needs a driver for CUDA %d.%d or later, and this one is for CUDA %d.%d",
                  pack.ptx_driver / 1000, pack.ptx_driver % 1000 / 10, device.cuda_version / 1000,
                  device.cuda_version % 1000 / 10);
  }
  if (pack.generic && !device.generic_obstacle.empty()) {
    return format("%s; update it, or build for the chip with --gpu-targets %s",
                  device.generic_obstacle.c_str(), chip.c_str());
  }
  if (device.cuda_version / 1000 < pack.cuda) {
    return format(
        "its cubins need a driver for CUDA %d or later%s, and this one is for CUDA %d.%d; %s",
        pack.cuda, pack.cuda == 13 ? " (release 580)" : "", device.cuda_version / 1000,
        device.cuda_version % 1000 / 10, older_cubins_advice);
  }
  const std::string conflict = feature_conflict(device.architecture, "xnack", pack.xnack);
  return conflict.empty() ? feature_conflict(device.architecture, "sramecc", pack.sramecc)
                          : conflict;
}

PackList matching_packs(const PackList& installed, const DeviceFacts& device) {
  PackList matches;
  for (std::size_t i = 0; i < installed.size(); ++i) {
    if (!why_not_usable(installed[i], device).empty()) continue;
    std::size_t at = 0;
    while (at < matches.size() && preference(matches[at]) >= preference(installed[i])) ++at;
    matches.insert(at, &installed[i]);
  }
  return matches;
}

}  // namespace ck::runtime
