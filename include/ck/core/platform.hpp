// Which platform a unit is compiled for, and the attributes that all kernel code uses.
#pragma once

#if defined(CK_PLATFORM_CPU) + defined(CK_PLATFORM_AMD) + defined(CK_PLATFORM_NVIDIA) == 0
#error "no platform: define one of CK_PLATFORM_CPU, CK_PLATFORM_AMD and CK_PLATFORM_NVIDIA"
#elif defined(CK_PLATFORM_CPU) + defined(CK_PLATFORM_AMD) + defined(CK_PLATFORM_NVIDIA) > 1
#error "two platforms: define only one of CK_PLATFORM_CPU, CK_PLATFORM_AMD and CK_PLATFORM_NVIDIA"
#endif

// Set when the compiler emits GPU code. A GPU unit may also be compiled for the host, to simulate
// it.
#if defined(__AMDGCN__) || defined(__NVPTX__)
#define CK_DEVICE_CODE 1
#endif

// On a GPU, a call that is left standing costs scratch memory.
#define CK_ALWAYS_INLINE __attribute__((always_inline))
#define CK_INLINE inline CK_ALWAYS_INLINE

// Registers cannot be indexed, so loops over them must unroll. The host has no such need.
#ifdef CK_DEVICE_CODE
#define CK_UNROLL _Pragma("unroll")
// The vectoriser unrolls too.
#define CK_NO_UNROLL _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#else
#define CK_UNROLL
#define CK_NO_UNROLL
#endif
