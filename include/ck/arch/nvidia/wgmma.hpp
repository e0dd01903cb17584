// The wgmma family of sm_90a: four warps multiply 64 rows straight from shared memory, while their
// threads go on with other work.
#pragma once

#include "ck/arch/nvidia/mma.hpp"

namespace ck::arch {

inline constexpr int warpgroup_threads = 128, warpgroup_rows = 64, warpgroup_k = 16;

// Describes a tile of 128-byte lines, swizzled in atoms of 8 lines. `panel_bytes` is the distance
// to the next 64 rows of a tile whose lines run across k.
struct MatrixDescriptor {
  unsigned low;  // moving it by units of 16 bytes never carries into the constant half

  CK_INLINE MatrixDescriptor operator+(auto units) const { return {low + unsigned(units)}; }
  CK_INLINE operator unsigned long long() const {
    constexpr unsigned atom_bytes = 1024, swizzle_128 = 1;
    unsigned long long both;
    asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "n"(atom_bytes >> 4 | swizzle_128 << 30));
    return both;
  }
};

CK_INLINE MatrixDescriptor matrix_descriptor(Shared start, int panel_bytes) {
  return {(shared_address(start) & 0x3ffff) >> 4 | unsigned(panel_bytes >> 4) << 16};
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
CK_INLINE void pin(int& sum) { asm volatile("" : "+r"(sum)::"memory"); }
CK_INLINE void pin(unsigned& word) { asm volatile("" : "+r"(word)::"memory"); }

// Barrier `id`, from 1 to 15, opens when two warpgroups have come: one that waits, and one that
// goes on.
CK_INLINE void wait_for_turn(int id) { asm volatile("bar.sync %0, 256;" ::"r"(id) : "memory"); }
CK_INLINE void pass_turn(int id) { asm volatile("bar.arrive %0, 256;" ::"r"(id) : "memory"); }

// Barrier `id` for the threads of one warpgroup.
CK_INLINE void warpgroup_barrier(int id) { asm volatile("bar.sync %0, 128;" ::"r"(id) : "memory"); }

// The reverse of load_blocks.
template <bool Transposed = false>
CK_INLINE void store_blocks(Shared line, const Vector<unsigned, 4>& x) {
#define CK_STORE_BLOCKS(form)                                                  \
  asm volatile("stmatrix.sync.aligned.m8n8.x4" form                            \
               ".shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(line)), \
               "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3])                      \
               : "memory")
  if constexpr (Transposed) CK_STORE_BLOCKS(".trans");
  if constexpr (!Transposed) CK_STORE_BLOCKS("");
#undef CK_STORE_BLOCKS
}

// The operand lists: X(p, j) stands for fragment j of the p-th 32 columns, and J joins two of them.
#define CK_COLUMNS(X, J, p) X(p, 0) J() X(p, 1) J() X(p, 2) J() X(p, 3)
#define CK_LIST_16(X, J) X(0, 0) J() X(0, 1)
#define CK_LIST_32(X, J) CK_COLUMNS(X, J, 0)
#define CK_LIST_64(X, J) CK_LIST_32(X, J) J() CK_COLUMNS(X, J, 1)
#define CK_LIST_128(X, J) CK_LIST_64(X, J) J() CK_COLUMNS(X, J, 2) J() CK_COLUMNS(X, J, 3)
#define CK_LIST_192(X, J) CK_LIST_128(X, J) J() CK_COLUMNS(X, J, 4) J() CK_COLUMNS(X, J, 5)
#define CK_LIST_256(X, J) CK_LIST_192(X, J) J() CK_COLUMNS(X, J, 6) J() CK_COLUMNS(X, J, 7)
#define CK_NAMES(p, j) "%[a" #p #j "],%[b" #p #j "],%[c" #p #j "],%[d" #p #j "]"
#define CK_NAME_JOIN() ","
#define CK_SUMS(kind, p, j)                                               \
  [a##p##j] kind(c[0][4 * p + j][0]), [b##p##j] kind(c[0][4 * p + j][1]), \
      [c##p##j] kind(c[1][4 * p + j][0]), [d##p##j] kind(c[1][4 * p + j][1])
#define CK_REAL(p, j) CK_SUMS("+f", p, j)
#define CK_WHOLE(p, j) CK_SUMS("+r", p, j)
#define CK_SUM_JOIN() ,
#define CK_WGMMA(n, form, sums, operands, ...)                         \
  if constexpr (N * 8 == n)                                            \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n form             \
               " {" CK_LIST_##n(CK_NAMES, CK_NAME_JOIN) "}, " operands \
               : CK_LIST_##n(sums, CK_SUM_JOIN)                        \
               : __VA_ARGS__)
#define CK_EACH_WGMMA(type, ...)                                                             \
  if constexpr (is_same<T, dtype::type>) {                                                   \
    static_assert(N == 2 || N == 4 || (N % 8 == 0 && N <= 32), "no such wgmma instruction"); \
    CK_WGMMA(16, __VA_ARGS__);                                                               \
    CK_WGMMA(32, __VA_ARGS__);                                                               \
    CK_WGMMA(64, __VA_ARGS__);                                                               \
    CK_WGMMA(128, __VA_ARGS__);                                                              \
    CK_WGMMA(192, __VA_ARGS__);                                                              \
    CK_WGMMA(256, __VA_ARGS__);                                                              \
  }
#define CK_HALF_WGMMA(...)                                     \
  CK_EACH_WGMMA(fp16, "k16.f32.f16.f16", CK_REAL, __VA_ARGS__) \
  CK_EACH_WGMMA(bf16, "k16.f32.bf16.bf16", CK_REAL, __VA_ARGS__)

// Starts c += a b, or without `Add` c = a b, over 32 bytes of k. Each warp holds 16 rows of c, laid
// out as for mma. With a `Count`, only that many fragments of each row take part, from `First` on.
template <class T, bool AAlongK, bool BAlongK, bool Add = true, int Count = 0, int First = 0,
          int All>
CK_INLINE void multiply_async(unsigned long long a, unsigned long long b,
                              Vector<accumulator_t<T>, 2> (*sums)[All]) {
  constexpr int N = Count ? Count : All;
  Vector<accumulator_t<T>, 2>* const c[] = {sums[0] + First, sums[1] + First};
  static_assert(sizeof(T) == 2 || (AAlongK && BAlongK), "wgmma transposes only 16-bit elements");
#define CK_FACTORS [a] "l"(a), [b] "l"(b), [add] "n"(int(Add))
  CK_HALF_WGMMA("%[a], %[b], %[add], 1, 1, %[at], %[bt];",
                CK_FACTORS, [at] "n"(int(!AAlongK)), [bt] "n"(int(!BAlongK)))
  CK_EACH_WGMMA(int8, "k32.s32.s8.s8", CK_WHOLE, "%[a], %[b], %[add];", CK_FACTORS)
  CK_EACH_WGMMA(fp8, "k32.f32.e4m3.e4m3", CK_REAL, "%[a], %[b], %[add], 1, 1;", CK_FACTORS)
  CK_EACH_WGMMA(bf8, "k32.f32.e5m2.e5m2", CK_REAL, "%[a], %[b], %[add], 1, 1;", CK_FACTORS)
#undef CK_FACTORS
}

// With a in registers, as mma takes it. They must not change until the product is done.
template <class T, bool BAlongK, int N>
CK_INLINE void multiply_async(const Vector<unsigned, 4>& a, unsigned long long b,
                              Vector<float, 2> (&c)[2][N]) {
  CK_HALF_WGMMA("{%[w], %[x], %[y], %[z]}, %[b], 1, 1, 1, %[bt];", [w] "r"(a[0]), [x] "r"(a[1]),
                [y] "r"(a[2]), [z] "r"(a[3]), [b] "l"(b), [bt] "n"(int(!BAlongK)))
}

#undef CK_HALF_WGMMA
#undef CK_EACH_WGMMA
#undef CK_COLUMNS
#undef CK_LIST_16
#undef CK_LIST_32
#undef CK_LIST_64
#undef CK_LIST_128
#undef CK_LIST_192
#undef CK_LIST_256
#undef CK_NAMES
#undef CK_NAME_JOIN
#undef CK_SUMS
#undef CK_REAL
#undef CK_WHOLE
#undef CK_SUM_JOIN
#undef CK_WGMMA

}  // namespace ck::arch
