#include "report.hpp"

#include <cstring>

namespace ck::profiler {
namespace {

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char letter : text) {
    const bool plain = letter >= ' ' && letter != '"' && letter != '\\';
    result += plain ? std::string(1, static_cast<char>(letter)) : format("\\u%04x", letter);
  }
  return result + "\"";
}

double teraflops(const Profile& profile, const Measurement& one) {
  return profile.operations / one.seconds * 1e-12;
}

double gigabytes(const Profile& profile, const Measurement& one) {
  return profile.bytes / one.seconds * 1e-9;
}

std::string measurement_json(const Profile& profile, const Measurement& one) {
  constexpr const char* outcomes[] = {"ok", "wrong", "rejected"};
  std::string text =
      format("{\"id\": %s, \"target\": %s, \"status\": \"%s\", \"default\": %s, ",
             quoted(one.instance->id).c_str(), quoted(one.instance->pack->target).c_str(),
             outcomes[one.outcome], one.instance == profile.usual ? "true" : "false");
  if (one.outcome != Measurement::timed) return text + "\"reason\": " + quoted(one.detail) + "}";
  return text +
         format("\"time_us\": %.6g, \"tflops\": %s, \"gb_per_s\": %.6g}", one.seconds * 1e6,
                profile.operations ? format("%.6g", teraflops(profile, one)).c_str() : "null",
                gigabytes(profile, one));
}

}  // namespace

std::string table(const Profile& profile, const ck_device_info& device) {
  int width = 8;
  for (const Measurement& one : profile.ranking) {
    const int length = static_cast<int>(std::strlen(one.instance->id));
    if (length > width) width = length;
  }
  std::string text = format("%s on %s (%s)\n%s\n\n", profile.op.c_str(), device.label, device.name,
                            profile.problem.c_str());
  text += format("     %-*s %10s %9s %9s\n", width, "instance", "time (us)", "TFLOP/s", "GB/s");
  int rank = 0;
  for (const Measurement& one : profile.ranking) {
    const bool timed = one.outcome == Measurement::timed;
    text += format("%3s%c %-*s ", timed ? format("%d", ++rank).c_str() : "-",
                   one.instance == profile.usual ? '*' : ' ', width, one.instance->id);
    if (timed) {
      text += format("%10.2f %9s %9.1f\n", one.seconds * 1e6,
                     profile.operations ? format("%.3f", teraflops(profile, one)).c_str() : "-",
                     gigabytes(profile, one));
    } else {
      text +=
          (one.outcome == Measurement::wrong ? "WRONG: " : "does not fit: ") + one.detail + "\n";
    }
  }
  text += "\n* is what dispatch chooses. ";
  if (profile.witness.empty()) return text + "Nothing was verified.\n";
  if (profile.checked == 0)
    return text + "It has no rival to be compared with: see `buildcfg verify`.\n";
  return text + format("%ld of %ld elements were compared with %s.\n", profile.checked,
                       profile.elements, profile.witness.c_str());
}

std::string json(const std::vector<Profile>& profiles, const ck_device_info& device) {
  std::string text = format(
      "{\"format\": 1, \"version\": %s,\n"
      " \"device\": {\"label\": %s, \"name\": %s, \"architecture\": %s},\n \"problems\": [",
      quoted(ck_version()).c_str(), quoted(device.label).c_str(), quoted(device.name).c_str(),
      quoted(device.architecture).c_str());
  for (const Profile& profile : profiles) {
    text += format(
        "%s\n  {\"op\": %s, \"problem\": %s, \"elements\": %ld, \"verified\": %ld, \"instances\": "
        "[",
        &profile == &profiles[0] ? "" : ",", quoted(profile.op).c_str(),
        quoted(profile.problem).c_str(), profile.elements, profile.checked);
    for (const Measurement& one : profile.ranking) {
      text += (&one == &profile.ranking[0] ? "\n   " : ",\n   ") + measurement_json(profile, one);
    }
    text += "]}";
  }
  return text + "]}\n";
}

}  // namespace ck::profiler
