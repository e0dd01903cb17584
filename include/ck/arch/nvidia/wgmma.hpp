// The wgmma family of sm_90a: four warps multiply 64 rows straight from shared memory, while their
// threads go on with other work.
#pragma once

#include "ck/arch/nvidia/mma.hpp"

namespace ck::arch {

inline constexpr int warpgroup_threads = 128, warpgroup_rows = 64, warpgroup_k = 16;

// Describes a tile of 128-byte lines, swizzled in atoms of 8 lines. `panel_bytes` is the distance
// to the next 64 rows of a tile whose lines run across k.
CK_INLINE unsigned long long matrix_descriptor(Shared start, int panel_bytes) {
  constexpr unsigned long long atom_bytes = 1024, swizzle_128 = 1;
  const unsigned low = (shared_address(start) & 0x3ffff) >> 4 | unsigned(panel_bytes >> 4) << 16;
  return low | (atom_bytes >> 4) << 32 | swizzle_128 << 62;
}

// Makes this thread's writes to shared memory visible to the matrix unit.
CK_INLINE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

CK_INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
CK_INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
CK_INLINE void wait_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// A whole warpgroup gives up registers, or waits until it can take some that were given up.
template <int Count>
CK_INLINE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
CK_INLINE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// Keeps the compiler from touching a sum across a wait, which it cannot know belongs to it.
CK_INLINE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
CK_INLINE void pin(unsigned& word) { asm volatile("" : "+r"(word)::"memory"); }

// Barrier `id`, from 1 to 15, opens when two warpgroups have come: one that waits, and one that
// goes on.
CK_INLINE void wait_for_turn(int id) { asm volatile("bar.sync %0, 256;" ::"r"(id) : "memory"); }
CK_INLINE void pass_turn(int id) { asm volatile("bar.arrive %0, 256;" ::"r"(id) : "memory"); }

// The reverse of load_blocks.
CK_INLINE void store_blocks(Shared line, const Vector<unsigned, 4>& x) {
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(line)),
      "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])
      : "memory");
}

// The operand lists: X(p, j) stands for fragment j of the p-th 64 columns, and J joins two of them.
#define CK_COLUMNS_64(X, J, p) \
  X(p, 0) J() X(p, 1) J() X(p, 2) J() X(p, 3) J() X(p, 4) J() X(p, 5) J() X(p, 6) J() X(p, 7)
#define CK_LIST_64(X, J) CK_COLUMNS_64(X, J, 0)
#define CK_LIST_128(X, J) CK_LIST_64(X, J) J() CK_COLUMNS_64(X, J, 1)
#define CK_LIST_256(X, J) CK_LIST_128(X, J) J() CK_COLUMNS_64(X, J, 2) J() CK_COLUMNS_64(X, J, 3)
#define CK_NAMES(p, j) "%[a" #p #j "],%[b" #p #j "],%[c" #p #j "],%[d" #p #j "]"
#define CK_NAME_JOIN() ","
#define CK_SUMS(p, j)                                                     \
  [a##p##j] "+f"(c[0][8 * p + j][0]), [b##p##j] "+f"(c[0][8 * p + j][1]), \
      [c##p##j] "+f"(c[1][8 * p + j][0]), [d##p##j] "+f"(c[1][8 * p + j][1])
#define CK_SUM_JOIN() ,
#define CK_WGMMA(n, type, name, operands, ...)                                 \
  if constexpr (N * 8 == n && is_same<T, dtype::type>)                         \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." name "." name \
               " {" CK_LIST_##n(CK_NAMES, CK_NAME_JOIN) "}, " operands         \
               : CK_LIST_##n(CK_SUMS, CK_SUM_JOIN)                             \
               : __VA_ARGS__)
#define CK_EACH_WGMMA(...)                                                                      \
  static_assert(sizeof(T) == 2 && (N == 8 || N == 16 || N == 32), "no such wgmma instruction"); \
  CK_WGMMA(64, fp16, "f16", __VA_ARGS__);                                                       \
  CK_WGMMA(128, fp16, "f16", __VA_ARGS__);                                                      \
  CK_WGMMA(256, fp16, "f16", __VA_ARGS__);                                                      \
  CK_WGMMA(64, bf16, "bf16", __VA_ARGS__);                                                      \
  CK_WGMMA(128, bf16, "bf16", __VA_ARGS__);                                                     \
  CK_WGMMA(256, bf16, "bf16", __VA_ARGS__)

// Starts c += a b, or without `Add` c = a b, over 16 of k. Each warp holds 16 rows of c, laid out
// as for mma.
template <class T, bool AAlongK, bool BAlongK, bool Add = true, int N>
CK_INLINE void multiply_async(unsigned long long a, unsigned long long b,
                              Vector<float, 2> (&c)[2][N]) {
  CK_EACH_WGMMA("%[a], %[b], %[add], 1, 1, %[at], %[bt];", [a] "l"(a), [b] "l"(b),
                [add] "n"(int(Add)), [at] "n"(int(!AAlongK)), [bt] "n"(int(!BAlongK)));
}

// With a in registers, as mma takes it. They must not change until the product is done.
template <class T, bool BAlongK, int N>
CK_INLINE void multiply_async(const Vector<unsigned, 4>& a, unsigned long long b,
                              Vector<float, 2> (&c)[2][N]) {
  CK_EACH_WGMMA("{%[w], %[x], %[y], %[z]}, %[b], 1, 1, 1, %[bt];", [w] "r"(a[0]), [x] "r"(a[1]),
                [y] "r"(a[2]), [z] "r"(a[3]), [b] "l"(b), [bt] "n"(int(!BAlongK)));
}

#undef CK_EACH_WGMMA
#undef CK_COLUMNS_64
#undef CK_LIST_64
#undef CK_LIST_128
#undef CK_LIST_256
#undef CK_NAMES
#undef CK_NAME_JOIN
#undef CK_SUMS
#undef CK_SUM_JOIN
#undef CK_WGMMA

}  // namespace ck::arch
