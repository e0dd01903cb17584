// ck-profiler. It exits with 2 for bad input, and with 1 for a wrong result or a failed run.
#include <cstdio>
#include <cstdlib>

#include "records.hpp"
#include "report.hpp"
#include "trace_file.hpp"
#include "tuning_file.hpp"

namespace ck::profiler {
namespace {

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    fail(CK_INTERNAL_ERROR, "cannot write to standard output");
  }
}

ck_device named_device(const std::string& label) {
  if (label == "cpu") return 0;
  std::string_view digits = label;
  const std::string_view platform = runtime::take_until(digits, ":");
  if ((platform != "hip" && platform != "cuda") || digits.size() > 4 ||
      digits.find_first_not_of("0123456789") != digits.npos) {
    fail(CK_INVALID_ARGUMENT, "unknown device \"%s\"; write cpu, hip:N or cuda:N", label.c_str());
  }
  return CK_DEVICE(platform == "hip" ? CK_HIP : CK_CUDA, std::atoi(std::string(digits).c_str()));
}

// Only the drivers that an installed pack has a use for are opened.
ck_device first_device_with_a_pack() {
  const ck_pack* const* pack = nullptr;
  std::size_t count = 0;
  for (check(ck_packs(&pack, &count)); *pack; ++pack) {
    const std::string_view vendor = (*pack)->platform;
    const int platform = vendor == "amd" ? CK_HIP : CK_CUDA;
    int32_t devices = 0;
    if (vendor == "amd" || vendor == "nvidia") ck_device_count(platform, &devices);
    for (int ordinal = 0; ordinal < devices; ++ordinal) {
      const ck_pack* const* matches = nullptr;
      const ck_device device = CK_DEVICE(platform, ordinal);
      if (ck_device_packs(device, &matches, &count) == CK_OK) return device;
    }
  }
  return 0;
}

void list(const std::string& op, ck_device device) {
  if (op.empty()) {
    const std::string ops = built_ops(device);
    for (std::string_view rest = ops; !rest.empty();) {
      if (const auto name = runtime::take_until(rest, ", "); !name.empty())
        print(std::string(name) + "\n");
    }
    return;
  }
  for (const auto* instance : required_instances(op, device)) print(format("%s\n", instance->id));
}

// Whether every instance was right.
bool profile_all(const Settings& settings, const ck_device_info& device) {
  const bool traced = settings.has("trace"), as_json = settings.has("json");
  const RunOptions options{
      traced ? "" : settings.text("instance"), settings.number("time-ms", 100, 0) * 1e-3,
      static_cast<std::uint64_t>(settings.number("seed", 0, 0)), !settings.has("no-verify")};
  const std::string save = settings.text("save");
  if (settings.has("save")) check_tuning_file(save);
  // The file that is about to be made may well be the one that the environment names.
  if (const char* tuning = std::getenv("CK_TUNING_FILE"); tuning && save == tuning) {
    check(ck_set_tuning_file(nullptr));
  }
  if (traced) settings.reject_unread("--trace");

  bool right = true;
  std::vector<Profile> profiles;
  for (const Settings& problem :
       traced ? problems_in_trace(settings.text("trace")) : std::vector{settings}) {
    Workload workload(problem, device.device);
    if (!traced) problem.reject_unread(workload.op);
    const Profile& profile = profiles.emplace_back(measure(workload, options));
    if (!as_json) print((profiles.size() > 1 ? "\n" : "") + table(profile, device));
    for (const Measurement& one : profile.ranking) right &= one.outcome != Measurement::wrong;
    const Measurement& winner = profile.ranking.front();
    if (!save.empty() && winner.outcome == Measurement::timed) save_winner(save, winner);
  }
  if (as_json) print(json(profiles, device));
  return right;
}

int run(int count, char** words) {
  const Settings settings = parse_command_line(count, words);
  if (settings.has("help") || settings.has("version")) {
    print(settings.has("help") ? usage : format("ck-profiler %s\n", ck_version()));
    return 0;
  }
  if (settings.has("command") == settings.has("trace")) {
    fail(CK_INVALID_ARGUMENT, "name either an op or --trace FILE\n\n%s", usage);
  }
  // The profiler's own calls are no part of a workload.
  unsetenv("CK_TRACE");
  const ck_device_info* device = nullptr;
  check(ck_get_device(
      settings.has("device") ? named_device(settings.text("device")) : first_device_with_a_pack(),
      &device));
  if (settings.text("command") == "list") {
    const std::string op = settings.text("operand");
    settings.reject_unread("list");
    list(op, device->device);
    return 0;
  }
  if (profile_all(settings, *device)) return 0;
  std::fputs("ck-profiler: error: an instance gave a wrong result\n", stderr);
  return 1;
}

}  // namespace
}  // namespace ck::profiler

int main(int count, char** words) {
  int code = 0;
  const ck_status status = ck::runtime::guarded([&] { code = ck::profiler::run(count, words); });
  if (status == CK_OK) return code;
  std::fprintf(stderr, "ck-profiler: error: %s\n", ck::runtime::last_error().message);
  const bool failed_run = status == CK_BAD_PACK || status == CK_DRIVER_ERROR ||
                          status == CK_OUT_OF_MEMORY || status == CK_INTERNAL_ERROR;
  return failed_run ? 1 : 2;
}
