#include "execute.hpp"

#include "cpu_host.hpp"
#include "loading.hpp"
#include "per_thread.hpp"

namespace ck::runtime {
namespace {

// The CPU's scratch memory is made of these, and kept from call to call.
struct alignas(256) ScratchLine {
  char bytes[256];
};

class DeviceLauncher final : public host::Launcher {
 public:
  DeviceLauncher(Device& device, void* stream) : device_(device), stream_(stream) {}

  // Runs `body`, and then frees its workspaces behind the launches that use them.
  template <class Body>
  void run(Body body) {
    then_always(body, [this] { free_workspaces(); });
  }

  void free_workspaces() override {
    while (count_ > 0) device_.driver->free_in_order(workspaces_[--count_], stream_);
  }

  void launch(const host::Grid& grid, const void* arguments, std::size_t bytes) override {
    if (!device_.driver) return run_cpu(reinterpret_cast<cpu::EntryPoint>(function), arguments);
    device_.driver->launch(
        function,
        {std::uint32_t(grid.blocks), std::uint32_t(grid.threads), std::uint32_t(grid.shared_bytes),
         std::uint32_t(grid.cluster), arguments, bytes},
        stream_);
  }

  void* workspace(std::size_t bytes) override {
    if (count_ == capacity) fail(CK_INTERNAL_ERROR, "a launch may have %d workspaces", capacity);
    void* memory = driver().allocate_in_order(device_.ordinal, bytes ? bytes : 1, stream_);
    return workspaces_[count_++] = memory;
  }

  void encode_tensor_map(const host::TensorMapRequest& request, void* map) override {
    driver().encode_tensor_map(request, map);
  }

  void* function = nullptr;

 private:
  static constexpr int capacity = 8;

  Driver& driver() const {
    if (!device_.driver) fail(CK_INTERNAL_ERROR, "a CPU kernel takes its memory from its context");
    return *device_.driver;
  }

  Device& device_;
  void* stream_;
  void* workspaces_[capacity];
  int count_ = 0;
};

void* host_scratch(std::size_t bytes) {
  auto& lines = per_thread<std::vector<ScratchLine>>();
  const std::size_t needed = bytes / sizeof(ScratchLine);
  if (lines.size() < needed) lines = std::vector<ScratchLine>(needed);
  return lines.data();
}

void run_steps(Dispatched& dispatched) {
  Device& device = dispatched.device;
  void* const stream = dispatched.whole.stream;
  // Every step is loaded first, so that a damaged unit leaves the result untouched.
  void *functions[max_steps], **function = functions;
  for (Step& step : dispatched) *function++ = function_of(*step.instance, device);

  DeviceLauncher owner(device, stream);
  owner.run([&] {
    if (const std::size_t bytes = dispatched.scratch_bytes()) {
      dispatched.use_scratch(device.driver ? owner.workspace(bytes) : host_scratch(bytes));
    }
    function = functions;
    for (Step& step : dispatched) {
      DeviceLauncher launcher(device, stream);
      launcher.function = *function++;
      if (step.call->is_empty_result()) continue;
      launcher.run([&] {
        step.call->kind->launch(step.problem, step.instance->facts,
                                device.driver ? &device.facts.shape : nullptr, launcher);
      });
    }
  });
}

}  // namespace

void execute(Dispatched& dispatched) {
  if (dispatched.whole.is_empty_result()) return;
  if (!dispatched.device.driver) return run_steps(dispatched);
  dispatched.device.entered([&] { run_steps(dispatched); });
}

}  // namespace ck::runtime
