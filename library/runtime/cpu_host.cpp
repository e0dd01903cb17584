#include "cpu_host.hpp"

#include <atomic>
#include <new>

#include "ck/core/number.hpp"
#include "cpu/buffer.hpp"
#include "cpu/loops.hpp"
#include "cpu/machine.hpp"
#include "cpu/openmp.hpp"
#include "cpu/product.hpp"
#include "cpu/thread_pool.hpp"
#include "per_thread.hpp"

namespace ck::runtime {
namespace {

using cpu::InstructionSet;

const cpu::Loops& loops_for([[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
  if (set >= InstructionSet::avx512) return cpu::avx512::loops;
  if (set == InstructionSet::avx2) return cpu::avx2::loops;
#endif
  return cpu::baseline::loops;
}

// Units are compiled without exceptions, so nothing here may throw into one.
class Call final : public cpu::Context {
 public:
  explicit Call(const cpu::Machine& machine)
      : loops_(loops_for(machine.instruction_set)), machine_(machine) {
    machine_.threads = short(cpu::within_openmp(machine.threads));
    instruction_set = machine.instruction_set;
    float_routines = &loops_.floats.routines;
    double_routines = &loops_for(min(instruction_set, InstructionSet::avx2)).doubles.routines;
    block_routines = &loops_.blocks;
    sum_bf16_windows = machine.bf16_pairs ? loops_.sum_bf16_windows : nullptr;
  }

  void run_tasks(offset_t count, offset_t scratch_bytes, Task task,
                 const void* closure) noexcept override {
    cpu::parallel_for(count, machine_.threads, [&](offset_t index) {
      // Kept from call to call: fresh pages would cost more than a small kernel does.
      cpu::Buffer* scratch = try_per_thread<cpu::Buffer>();
      if (!scratch || !scratch->reserve(scratch_bytes)) out_of_memory_ = true;
      if (!out_of_memory_) task(closure, index, scratch->data());
    });
  }

  void* workspace(offset_t bytes) noexcept override {
    if (workspace_.reserve(bytes)) return workspace_.data();
    out_of_memory_ = true;
    return nullptr;
  }

  void multiply(const cpu::Product<double, double>& product) noexcept override {
    cpu::multiply(product, loops_, machine_, *this);
  }
  void multiply(const cpu::Product<float, float>& product) noexcept override {
    cpu::multiply(product, loops_, machine_, *this);
  }
  void multiply(const cpu::Product<float, int>& product) noexcept override {
    cpu::multiply(product, loops_, machine_, *this);
  }

  bool out_of_memory() const { return out_of_memory_; }

 private:
  const cpu::Loops& loops_;
  cpu::Machine machine_;
  cpu::Buffer workspace_;
  std::atomic<bool> out_of_memory_ = false;
};

}  // namespace

int cpu_threads() { return cpu::within_openmp(cpu::machine().threads); }

const char* cpu_instruction_set() { return cpu::name_of(cpu::machine().instruction_set); }

void run_cpu(cpu::EntryPoint entry, const void* arguments) {
  Call call(cpu::machine());
  entry(arguments, call);
  if (call.out_of_memory()) throw std::bad_alloc();
}

}  // namespace ck::runtime
