#include "machine.hpp"

#include <pthread.h>
#include <sched.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "cgroup.hpp"

namespace ck::cpu {
namespace {

constexpr int max_threads = 1024;

// In lower case and without spaces around it. Empty counts as unset.
std::string setting(const char* name) {
  const char* value = std::getenv(name);
  std::string text = value ? value : "";
  text.erase(0, text.find_first_not_of(" \t\r\n"));
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  return text;
}

[[noreturn]] void refuse(const char* name, const std::string& rule) {
  throw std::invalid_argument(std::string(name) + " is \"" + std::getenv(name) +
                              "\", but must be " + rule + "; correct it or unset it");
}

int cores_in_affinity_mask() {
  cpu_set_t mask[8];  // 8192 cores, the most that Linux can be configured for
  return sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
}

int find_threads() {
  const std::string text = setting("CK_NUM_THREADS");
  if (text.empty()) {
    return std::min(
        {cores_in_affinity_mask(), cgroup_cores("").value_or(max_threads), max_threads});
  }
  int threads = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, threads).ptr != end || threads < 1 ||
      threads > max_threads) {
    refuse("CK_NUM_THREADS", "a whole number from 1 to " + std::to_string(max_threads));
  }
  return threads;
}

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned eax, ebx, ecx, edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
      !has(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
      !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
    return InstructionSet::baseline;
  }
  // The operating system must save the registers too: XCR0 says which it does.
  constexpr unsigned ymm_state = 0x06, zmm_state = 0xe6;
  unsigned saved;
  asm volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
  if (!has(saved, ymm_state) || !has(ebx, bit_AVX2)) return InstructionSet::baseline;
  const bool avx512 = has(ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  return avx512 && has(saved, zmm_state) ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::baseline;
#endif
}

InstructionSet allowed_instruction_set() {
  const std::string cap = setting("CK_CPU_ISA");
  for (int level = 0; level <= int(InstructionSet::amx); ++level) {
    if (cap == name_of(InstructionSet(level))) return InstructionSet(level);
  }
  if (!cap.empty()) refuse("CK_CPU_ISA", "baseline, avx2, avx512 or amx");
  return InstructionSet::amx;
}

// For a machine with AVX-512.
void find_extensions([[maybe_unused]] Machine& found, [[maybe_unused]] InstructionSet allowed) {
#ifdef __x86_64__
  unsigned eax, ebx, ecx, edx;
  __cpuid_count(7, 1, eax, ebx, ecx, edx);
  found.bf16_pairs = eax & bit_AVX512BF16;
  __cpuid_count(7, 0, eax, ebx, ecx, edx);
  found.int8_quads = ecx & bit_AVX512VNNI;
  // A process must ask Linux for AMX's registers: ARCH_REQ_XCOMP_PERM, for XFEATURE_XTILEDATA.
  constexpr unsigned bf16_tile_int8 = 1 << 22 | 1 << 24 | 1 << 25;
  if (allowed == InstructionSet::amx && (edx & bf16_tile_int8) == bf16_tile_int8 &&
      syscall(SYS_arch_prctl, 0x1023, 18) == 0) {
    found.instruction_set = InstructionSet::amx;
  }
#endif
}

// No lock, which a fork could leave held: threads that race here find the same answer.
alignas(sizeof(Machine)) std::atomic<Machine> known;
[[maybe_unused]] const int forgets_at_fork =
    pthread_atfork(nullptr, nullptr, [] { known = Machine{}; });

}  // namespace

Machine machine() {
  Machine found = known;
  if (found.threads != 0) return found;
  const InstructionSet allowed = allowed_instruction_set();
  found = {std::min(allowed, best_instruction_set()), short(find_threads()), false, false};
  if (found.instruction_set == InstructionSet::avx512) find_extensions(found, allowed);
  return known = found;
}

const char* name_of(InstructionSet set) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512", "amx"};
  return names[static_cast<int>(set)];
}

}  // namespace ck::cpu
