// Threads, barriers and entry points on AMD GPUs.
#pragma once

#include "ck/arch/memory.hpp"

namespace ck::arch {

inline constexpr int wave_size = CK_WAVE_SIZE;

CK_INLINE unsigned thread_index() { return __builtin_amdgcn_workitem_id_x(); }
CK_INLINE int block_index() { return __builtin_amdgcn_workgroup_id_x(); }

// Until this wave's loads and stores of shared memory are done. It is text because the builtin
// takes an encoded operand, whose fields move between generations.
CK_INLINE void wait_shared() {
#if defined(__GFX12__)
  asm volatile("s_wait_dscnt 0" ::: "memory");
#elif defined(CK_DEVICE_CODE)
  asm volatile("s_waitcnt lgkmcnt(0)" ::: "memory");
#endif
}

// s_barrier waits for no memory. The release fence should, but clang 22 drops its wait where the
// accesses come from the previous turn of a loop (github.com/llvm/llvm-project/pull/220356).
// The fences cover shared memory alone: a full one would also invalidate the vector cache.
CK_INLINE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  wait_shared();
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// A wave runs in lockstep and its ds_ instructions take effect in order, so this only keeps the
// compiler from moving accesses across it.
CK_INLINE void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront", "local");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront", "local");
}

CK_INLINE unsigned shuffle(unsigned word, int lane) {
  return __builtin_amdgcn_ds_bpermute(lane * 4, word);
}

CK_INLINE unsigned shuffle_xor(unsigned word, int mask) {
  return __builtin_amdgcn_ds_bpermute(((thread_index() % wave_size) ^ mask) * 4, word);
}

#ifdef CK_DEVICE_CODE
CK_INLINE float approximate_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
CK_INLINE double unhoisted(double constant) {
  const auto bits = bit_cast<unsigned long long>(constant);
  unsigned low, high;
  asm volatile("v_mov_b32 %0, %2\nv_mov_b32 %1, %3"
               : "=v"(low), "=v"(high)
               : "i"(int(bits)), "i"(int(bits >> 32)));
  return bit_cast<double>(static_cast<unsigned long long>(high) << 32 | low);
}
CK_INLINE float approximate_exp2(float x) { return __builtin_amdgcn_exp2f(x); }
#else
CK_INLINE float approximate_exp2(float x) { return ck::exp2(x); }
#endif

// The kernel's launch struct, as if it were another. What is read of that is loaded where it is
// needed, and takes no scalar registers before.
template <class Launch>
CK_INLINE const Launch& reread(const Launch& launch) {
#ifdef CK_DEVICE_CODE
  auto* place = __builtin_amdgcn_kernarg_segment_ptr();
  asm volatile("" : "+s"(place));
  return *(const Launch*)place;
#else
  return launch;
#endif
}

// A branch that is never taken, before which `sums` are complete. The compiler's time grows faster
// than the length of code without one.
template <class Result, int M, int N>
CK_INLINE void end_block([[maybe_unused]] Result (&sums)[M][N]) {
#ifdef CK_DEVICE_CODE
  CK_UNROLL
  for (int i = 0; i < M * N; ++i) asm volatile("" : "+v"(sums[i / N][i % N][0]));
  int never = 0;
  asm volatile("" : "+s"(never));
  if (never) asm volatile("s_nop 0");
#endif
}

// No instruction is moved across this. The scheduler would hoist loads until registers run out.
CK_INLINE void keep_order() {
#ifdef CK_DEVICE_CODE
  __builtin_amdgcn_sched_barrier(0);
#endif
}

CK_INLINE int unhoisted_lane() { return thread_index() % wave_size; }

template <class V>
CK_INLINE V load_global_ahead(const void* address, bool valid) {
  return load_global_or_zero<V>(address, valid);
}

template <class V>
CK_INLINE void store_global_if(void* address, const V& value, bool valid) {
  if (valid) store_global(address, value);
}

// Tiles reach shared memory through registers, so there is never a copy to wait for.
inline constexpr bool has_async_copy = false;
template <int Bytes = chunk_bytes, bool Cached = false>
void copy_async(Shared to, const void* from, bool valid);
CK_INLINE void commit_copies() {}
template <int Pending>
CK_INLINE void wait_copies() {}

}  // namespace ck::arch

// A simulator brings its own entry points.
#ifndef CK_KERNEL
#define CK_KERNEL(symbol, ...)                                                       \
  extern "C" __attribute__((                                                         \
      amdgpu_kernel, visibility("protected"),                                        \
      amdgpu_flat_work_group_size(__VA_ARGS__::threads, __VA_ARGS__::threads))) void \
  symbol(const __VA_ARGS__::Launch launch) {                                         \
    __VA_ARGS__::run(launch, ::ck::arch::shared_storage<__VA_ARGS__>);               \
  }
#endif
