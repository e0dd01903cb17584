// Loads and stores of global and shared memory, each one access of up to 16 bytes where it can be.
#pragma once

#include "ck/core/vector.hpp"

// Both vendors number their address spaces alike.
#ifdef CK_DEVICE_CODE
#define CK_GLOBAL __attribute__((address_space(1)))
#define CK_SHARED __attribute__((address_space(3)))
#else
#define CK_GLOBAL
#define CK_SHARED
#endif

// A simulator defines these to watch memory.
#ifndef CK_ON_GLOBAL_ACCESS
#define CK_ON_GLOBAL_ACCESS(address, bytes, writing) void()
#endif
#ifndef CK_ON_SHARED_ACCESS
#define CK_ON_SHARED_ACCESS(address, bytes, writing)
#endif

namespace ck::arch {

using Shared = CK_SHARED char*;

template <int Bytes>
struct Raw {
  typedef unsigned type __attribute__((vector_size(Bytes), aligned(min(Bytes, chunk_bytes))));
};
template <>
struct Raw<1> {
  using type = unsigned char;
};
template <>
struct Raw<2> {
  using type = unsigned short;
};
template <>
struct Raw<4> {
  using type = unsigned;
};

// N values of T as plain bits, which the compiler moves about without looking inside.
template <class T, int N>
using Packed = native_t<
    conditional_t<sizeof(T) == 8, unsigned long long, typename Raw<min<int>(sizeof(T), 4)>::type>,
    N>;

template <class V>
CK_INLINE V load_global(const void* address) {
  CK_ON_GLOBAL_ACCESS(address, sizeof(V), false);
  const auto raw = *(const CK_GLOBAL typename Raw<sizeof(V)>::type*)address;
  return __builtin_bit_cast(V, raw);
}

alignas(chunk_bytes) static const CK_GLOBAL unsigned zero_chunk[8] = {};

// Zero if not `valid`. Choosing the address costs no branch, and nothing waits for the data.
template <class V>
CK_INLINE V load_global_or_zero(const void* address, bool valid) {
  using Source = const CK_GLOBAL typename Raw<sizeof(V)>::type;
  static_assert(sizeof(V) <= sizeof(zero_chunk));
  if (valid) CK_ON_GLOBAL_ACCESS(address, sizeof(V), false);
  const auto raw = *(valid ? (Source*)address : (Source*)zero_chunk);
  return __builtin_bit_cast(V, raw);
}

// Zero if not `valid`. It leaves the address alone, so that neighbours can share its registers.
template <class V>
CK_INLINE V load_global_if(const void* address, bool valid) {
  typename Raw<sizeof(V)>::type raw = {};
  if (valid) raw = load_global<decltype(raw)>(address);
  return __builtin_bit_cast(V, raw);
}

template <class V>
CK_INLINE void store_global(void* address, const V& value) {
  CK_ON_GLOBAL_ACCESS(address, sizeof(V), true);
  using Target = typename Raw<sizeof(V)>::type;
  *(CK_GLOBAL Target*)address = __builtin_bit_cast(Target, value);
}

template <class V>
CK_INLINE V load_shared(Shared address) {
  CK_ON_SHARED_ACCESS(address, sizeof(V), false);
  const auto raw = *(const CK_SHARED typename Raw<sizeof(V)>::type*)address;
  return __builtin_bit_cast(V, raw);
}

template <class V>
CK_INLINE void store_shared(Shared address, const V& value) {
  CK_ON_SHARED_ACCESS(address, sizeof(V), true);
  using Target = typename Raw<sizeof(V)>::type;
  *(CK_SHARED Target*)address = __builtin_bit_cast(Target, value);
}

#ifdef CK_DEVICE_CODE
template <class Op>
alignas(chunk_bytes) CK_SHARED char shared_storage[Op::shared_bytes]
    __attribute__((loader_uninitialized));
#endif

}  // namespace ck::arch
