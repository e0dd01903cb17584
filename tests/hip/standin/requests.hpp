// Answers the ioctls of /dev/kfd. Those that return nothing simply succeed.
#pragma once

#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>

#include <atomic>
#include <chrono>

#include "queues.hpp"

namespace standin {

inline void answer(kfd_ioctl_get_version_args& version) { version = {1, 13}; }
inline void answer(kfd_ioctl_get_available_memory_args& memory) { memory.available = 1ul << 34; }
inline void answer(kfd_ioctl_set_xnack_mode_args& mode) { mode.xnack_enabled = 0; }
inline void answer(kfd_ioctl_map_memory_to_gpu_args& map) { map.n_success = map.n_devices; }
inline void answer(kfd_ioctl_unmap_memory_from_gpu_args& map) { map.n_success = map.n_devices; }
inline void answer(kfd_ioctl_destroy_queue_args& queue) { processor().remove(queue.queue_id); }

// There is room for each node of the topology, and all but the first are GPUs. Their ids count up.
inline void answer(kfd_ioctl_get_process_apertures_new_args& list) {
  constexpr std::uint64_t shared = 1ul << 48, scratch = 2ul << 48, window = 0xffff'ffff;
  auto* gpus =
      reinterpret_cast<kfd_process_device_apertures*>(list.kfd_process_device_apertures_ptr);
  list.num_of_nodes -= 1;
  for (unsigned node = 1; node <= list.num_of_nodes; ++node) {
    gpus[node - 1] = {shared,  shared + window, scratch, scratch + window,
                      1 << 16, (1ul << 47) - 1, node,    0};
  }
}

inline void answer(kfd_ioctl_alloc_memory_of_gpu_args& memory) {
  static std::atomic<std::uint64_t> allocations;
  memory.handle = ++allocations;
  memory.mmap_offset = getpagesize();
}

inline void answer(kfd_ioctl_create_event_args& event) {
  static std::atomic<unsigned> events;
  event.event_id = event.event_slot_index = event.event_trigger_data =
      ++events % KFD_SIGNAL_EVENT_LIMIT;
}

// There are no interrupts. After a timeout ROCm looks at its signals again.
inline void answer(kfd_ioctl_wait_events_args& wait) {
  std::this_thread::sleep_for(poll_interval);
  wait.wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
}

inline void answer(kfd_ioctl_get_clock_counters_args& clocks) {
  using Clock = std::chrono::steady_clock;
  clocks.system_clock_counter = Clock::now().time_since_epoch().count();
  clocks.gpu_clock_counter = clocks.cpu_clock_counter = clocks.system_clock_counter;
  clocks.system_clock_freq = Clock::period::den;
}

inline void answer(kfd_ioctl_create_queue_args& queue) {
  queue.queue_id =
      processor().add({queue.gpu_id, reinterpret_cast<Packet*>(queue.ring_base_address),
                       queue.ring_size / sizeof(Packet),
                       reinterpret_cast<std::uint64_t*>(queue.read_pointer_address)});
  queue.doorbell_offset = queue.queue_id * sizeof(std::uint64_t);
}

inline void serve(unsigned long request, void* arguments) {
#define REQUEST(NAME, name)        \
  case _IOC_NR(AMDKFD_IOC_##NAME): \
    return answer(*static_cast<kfd_ioctl_##name##_args*>(arguments))
  switch (_IOC_NR(request)) {
    REQUEST(ALLOC_MEMORY_OF_GPU, alloc_memory_of_gpu);
    REQUEST(AVAILABLE_MEMORY, get_available_memory);
    REQUEST(CREATE_EVENT, create_event);
    REQUEST(CREATE_QUEUE, create_queue);
    REQUEST(DESTROY_QUEUE, destroy_queue);
    REQUEST(GET_CLOCK_COUNTERS, get_clock_counters);
    REQUEST(GET_PROCESS_APERTURES_NEW, get_process_apertures_new);
    REQUEST(GET_VERSION, get_version);
    REQUEST(MAP_MEMORY_TO_GPU, map_memory_to_gpu);
    REQUEST(SET_XNACK_MODE, set_xnack_mode);
    REQUEST(UNMAP_MEMORY_FROM_GPU, unmap_memory_from_gpu);
    REQUEST(WAIT_EVENTS, wait_events);
  }
#undef REQUEST
}

}  // namespace standin
