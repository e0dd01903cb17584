// What the GPU kernels do to a wave's scores between the two products.
#pragma once

#include "arguments.hpp"
#include "ck/arch/matrix.hpp"

namespace ck::attention {

// Calls visit(i, j, e) for element e of each of M x N fragments.
template <class Unit, int M, int N, class Visit>
CK_INLINE void for_each_result(Visit visit) {
  constexpr int count = Unit::results;
  CK_UNROLL
  for (int index = 0; index < M * N * count; ++index) {
    visit(index / count % M, index / count / M, index % count);
  }
}

// Whether scores are scaled before their maximum is taken. Otherwise the exponential does it.
template <class P>
CK_INLINE bool scales_first(const Arguments& arguments) {
  return P::mask::array || !(is_same<typename P::family, family::wgmma> || arguments.scale > 0);
}

// What turns a difference of scores into a power of two.
template <class P>
CK_INLINE float exponent_factor(const Arguments& arguments) {
  return scales_first<P>(arguments) ? log2_e<float> : arguments.scale * log2_e<float>;
}

// What to subtract from scores with this maximum: zero, while all are -infinity.
CK_INLINE float shift_for(float maximum) { return maximum == -infinity<float> ? 0 : maximum; }

// A query that sees no key gives zeros.
CK_INLINE float normalizer(float total) { return total == 0 ? 0 : fast_divide(1.0f, total); }

// The keys that each of a lane's M rows sees.
template <class P, class Unit, int M>
class Mask {
  // For these, the planner takes only a mask of 8 or 16 bits that is `wide`.
  static constexpr bool in_pairs = is_same<typename P::family, family::wgmma>;

 public:
  // For the wave whose first row this is. Rows past the edge repeat the last.
  CK_INLINE Mask(const Launch& launch, Head head, index_t first_row) {
    const Arguments& arguments = launch.arguments;
    const auto limit_of = [&](index_t row) CK_ALWAYS_INLINE {
      return P::mask::causal ? min(launch.group.divide(row).quotient + 1, arguments.keys)
                             : arguments.keys;
    };
    seen_by_all_ = limit_of(first_row);
    CK_UNROLL
    for (int i = 0; i < M; ++i) {
      const index_t own = first_row + i * Unit::rows + Unit::result_row(arch::lane_index(), 0);
      const index_t row = min<index_t>(own, launch.rows.value - 1);
      limits_[i] = limit_of(row);
      starts_[i] = static_cast<const char*>(arguments.mask.data) +
                   launch.row_offset(arguments.mask, head, row) * arguments.mask_bytes;
    }
  }

  template <int N>
  CK_INLINE void apply(const Arguments& arguments, index_t key,
                       typename Unit::Result (&scores)[M][N]) const {
    if (scales_first<P>(arguments)) {
      for_each_result<Unit, M, N>([&](int i, int j, int e)
                                      CK_ALWAYS_INLINE { scores[i][j][e] *= arguments.scale; });
    }
    if constexpr (P::mask::array) {
      if (arguments.mask_bytes == 1) {
        add<unsigned char>(arguments, key, scores);
      } else if (sizeof(typename P::input0) == 4 || (!in_pairs && arguments.mask_bytes == 4)) {
        add<float>(arguments, key, scores);
      } else {
        add<typename P::input0>(arguments, key, scores);
      }
    }
    if (key + N * Unit::columns <= seen_by_all_) return;
    for_each_result<Unit, M, N>([&](int i, int j, int e) CK_ALWAYS_INLINE {
      const bool seen = further(j, e) < limits_[i] - first_key(key);
      scores[i][j][e] = seen ? scores[i][j][e] : -infinity<float>;
    });
  }

 private:
  // A score's key is the sum of these, of which the second is a constant.
  static CK_INLINE index_t first_key(index_t key) {
    return key + Unit::result_column(arch::lane_index(), 0);
  }
  static CK_INLINE int further(int j, int e) {
    return j * Unit::columns + Unit::result_column(0, e);
  }

  template <class Element, int N>
  CK_INLINE void add(const Arguments& arguments, index_t key,
                     typename Unit::Result (&scores)[M][N]) const {
    constexpr int width = in_pairs ? 2 : 1;
    using Values = Vector<Element, width>;
    const int stride = (in_pairs ? 1 : int(arguments.mask.column_stride)) * sizeof(Element);
    const int last = arguments.keys - 1 - first_key(key);
    for_each_result<Unit, M, N>([&](int i, int j, int e) CK_ALWAYS_INLINE {
      if (e % width) return;
      const char* const first = starts_[i] + offset_t(first_key(key)) * stride;
      Values values;
      if constexpr (in_pairs) {
        values =
            arch::load_global_if<Values>(first + further(j, e) * stride, further(j, e) <= last);
      } else {
        values = arch::load_global<Values>(first + offset_t(min(further(j, e), last)) * stride);
      }
      CK_UNROLL
      for (int nth = 0; nth < width; ++nth) {
        const float score = scores[i][j][e + nth];
        if constexpr (sizeof(Element) == 1) {
          scores[i][j][e + nth] = values[nth] ? score : -infinity<float>;
        } else {
          scores[i][j][e + nth] = score + widen(values[nth]);
        }
      }
    });
  }

  index_t seen_by_all_, limits_[M];
  const char* starts_[M];
};

// The softmax of a lane's M rows, whose scores come a tile at a time.
template <class P, class Unit, int M>
struct RunningSoftmax {
  Vector<float, M> maxima = broadcast<M>(-infinity<float>);
  Vector<float, M> sums = {};  // of this lane's weights alone

  // Turns scores into weights. Gives what the earlier ones must be multiplied by.
  template <int N>
  CK_INLINE Vector<float, M> take(typename Unit::Result (&scores)[M][N], float factor) {
    // A NaN is passed over here, and spoils the sum.
    const auto larger = [](float a, float b) CK_ALWAYS_INLINE { return __builtin_fmaxf(a, b); };
    Vector<float, M> highest = maxima, kept, shifts;
    for_each_result<Unit, M, N>([&](int i, int j, int e) CK_ALWAYS_INLINE {
      highest[i] = larger(highest[i], scores[i][j][e]);
    });
    highest = across_rows(highest, larger);
    CK_UNROLL
    for (int i = 0; i < M; ++i) {
      shifts[i] = shift_for(highest[i]);
      kept[i] = arch::approximate_exp2((maxima[i] - shifts[i]) * factor);
      sums[i] *= kept[i];
    }
    maxima = highest;
    for_each_result<Unit, M, N>([&](int i, int j, int e) CK_ALWAYS_INLINE {
      // An added mask may hold the least finite number, which the factor would overflow.
      const float score = scores[i][j][e];
      const float exponent = P::mask::array ? (score - shifts[i]) * factor
                                            : multiply_add(score, factor, -shifts[i] * factor);
      sums[i] += scores[i][j][e] = arch::approximate_exp2(exponent);
    });
    return kept;
  }

  CK_INLINE Vector<float, M> totals() const {
    return across_rows(sums, [](float a, float b) CK_ALWAYS_INLINE { return a + b; });
  }

 private:
  template <class Combine>
  static CK_INLINE Vector<float, M> across_rows(Vector<float, M> values, Combine combine) {
    CK_UNROLL
    for (int bit = 1; bit < Unit::row_lanes; bit *= 2) {
      values = map(combine, values, arch::exchange(values, bit * Unit::row_lane_step));
    }
    return values;
  }
};

}  // namespace ck::attention
