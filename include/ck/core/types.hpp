// The data types, the same on the host and on every GPU, and the conversions between them.
#pragma once

#include "ck/core/number.hpp"

namespace ck {

// What a format does with its highest codes.
enum class Specials {
  ieee,    // infinities and NaNs
  finite,  // OCP e4m3: no infinity, and one NaN of each sign
  fnuz,    // no infinity and no negative zero, whose code is the one NaN; the bias is one larger
};

// A floating-point number narrower than fp32. It is storage only: arithmetic is done in fp32.
// Conversions round to nearest even. They are free of branches, so that loops over them vectorise.
template <class Bits, int Exponent, int Mantissa, Specials Kind>
struct SmallFloat {
  Bits bits;

  static constexpr unsigned sign_bit = 1u << (Exponent + Mantissa);
  static constexpr int bias = (1 << (Exponent - 1)) - (Kind != Specials::fnuz);
  static constexpr int dropped = 23 - Mantissa;
  static constexpr unsigned rebias = unsigned(127 - bias) << 23;
  // The first code past the finite numbers.
  static constexpr unsigned overflow = Kind == Specials::ieee     ? sign_bit - (1u << Mantissa)
                                       : Kind == Specials::finite ? sign_bit - 1
                                                                  : sign_bit;
  // The fp32 number whose last place is worth this format's smallest subnormal.
  static constexpr unsigned subnormal_anchor = unsigned(128 - bias + dropped) << 23;

  CK_INLINE constexpr float to_float() const {
    if constexpr (Exponent == 8) {
      return bit_cast<float>(unsigned(bits) << dropped);
    } else {
      const unsigned magnitude = bits & (sign_bit - 1);
      const unsigned normal = (magnitude << dropped) + rebias;
      const unsigned subnormal = bit_cast<unsigned>(bit_cast<float>(subnormal_anchor + magnitude) -
                                                    bit_cast<float>(subnormal_anchor));
      unsigned wide = pick(magnitude < (1u << Mantissa), subnormal, normal);
      const bool special = Kind == Specials::fnuz ? bits == sign_bit : magnitude >= overflow;
      wide = pick(special,
                  Kind == Specials::ieee ? magnitude << dropped | 0x7f800000u : 0x7fc00000u, wide);
      return bit_cast<float>(wide | (bits & sign_bit) << (31 - Exponent - Mantissa));
    }
  }

  static CK_INLINE constexpr SmallFloat from_float(float value) {
    const unsigned wide = bit_cast<unsigned>(value) & 0x7fffffffu;
    unsigned sign = bit_cast<unsigned>(value) >> (31 - Exponent - Mantissa) & sign_bit;
    unsigned code = (wide - rebias + (1u << (dropped - 1)) - 1 + (wide >> dropped & 1)) >> dropped;
    if constexpr (Exponent != 8) {
      const float anchored = bit_cast<float>(wide) + bit_cast<float>(subnormal_anchor);
      code =
          pick(wide < rebias + (1u << 23), bit_cast<unsigned>(anchored) - subnormal_anchor, code);
      code = min(code, overflow);
    }
    if constexpr (Kind == Specials::ieee) {
      code = pick(wide > 0x7f800000u, overflow | 1u << (Mantissa - 1), code);
    }
    if constexpr (Kind == Specials::fnuz) sign = pick(code == 0, 0, sign);
    return {Bits(code | sign)};
  }

 private:
  // A mask and not `?:`, into whose arms GCC would sink the floating-point work.
  static CK_INLINE constexpr unsigned pick(bool condition, unsigned yes, unsigned no) {
    return no ^ ((yes ^ no) & -unsigned(condition));
  }
};

namespace dtype {

using fp64 = double;
using fp32 = float;
using fp16 = SmallFloat<unsigned short, 5, 10, Specials::ieee>;
using bf16 = SmallFloat<unsigned short, 8, 7, Specials::ieee>;
using int8 = signed char;
using int32 = int;
using int64 = long long;
using boolean = bool;

using fp8_ocp = SmallFloat<unsigned char, 4, 3, Specials::finite>;
using bf8_ocp = SmallFloat<unsigned char, 5, 2, Specials::ieee>;
using fp8_fnuz = SmallFloat<unsigned char, 4, 3, Specials::fnuz>;
using bf8_fnuz = SmallFloat<unsigned char, 5, 2, Specials::fnuz>;

#ifdef CK_FP8_FNUZ
using fp8 = fp8_fnuz;
using bf8 = bf8_fnuz;
#else
using fp8 = fp8_ocp;
using bf8 = bf8_ocp;
#endif

}  // namespace dtype

template <class T>
inline constexpr bool is_small_float = false;
template <class Bits, int Exponent, int Mantissa, Specials Kind>
inline constexpr bool is_small_float<SmallFloat<Bits, Exponent, Mantissa, Kind>> = true;

template <class T>
inline constexpr bool is_integer =
    is_same<T, dtype::int8> || is_same<T, dtype::int32> || is_same<T, dtype::int64>;

// The type in which sums of T are formed.
template <class T>
using accumulator_t =
    conditional_t<is_integer<T>, int, conditional_t<is_same<T, double>, double, float>>;

// Small floats convert by way of fp32. Integers convert as in a cast.
template <class To, class From>
CK_INLINE To convert(From value) {
  if constexpr (is_same<To, From>) {
    return value;
#ifdef CK_DEVICE_CODE
    // The compiler's own 16-bit types reach the conversion instructions.
  } else if constexpr (is_same<From, dtype::fp16>) {
    return convert<To>(float(bit_cast<_Float16>(value.bits)));
  } else if constexpr (is_same<From, float> && is_same<To, dtype::fp16>) {
    return {bit_cast<unsigned short>(_Float16(value))};
  } else if constexpr (is_same<From, float> && is_same<To, dtype::bf16>) {
    return {bit_cast<unsigned short>(__bf16(value))};
#endif
  } else if constexpr (is_small_float<From>) {
    return convert<To>(value.to_float());
  } else if constexpr (!is_small_float<To>) {
    return static_cast<To>(value);
  } else if constexpr (is_same<From, float>) {
    return To::from_float(value);
  } else {
    return convert<To>(static_cast<float>(value));
  }
}

// A value as its accumulator type.
template <class T>
CK_INLINE accumulator_t<T> widen(T value) {
  return convert<accumulator_t<T>>(value);
}

}  // namespace ck
