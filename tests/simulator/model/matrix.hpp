// Carries out a matrix instruction: gathers A, B and C from a wave's lanes, and deals D out again.
#pragma once

#include <cstdint>
#include <cstring>

#include "fault.hpp"
#include "formats.hpp"
#include "interface.hpp"

namespace simulator {

// An index of a matrix, by lane and element, from its spelling in instructions.hpp.
struct LaneTable {
  unsigned char index[64][16] = {};
  int length = 1, elements = 1, lane_bits = 15;

  explicit LaneTable(const char* spelling) {
    for (const char* word = spelling; word; word = std::strpbrk(word + 1, "le")) {
      const bool of_lane = word[0] == 'l';
      const int bit = 1 << (word[1] - '0');
      for (int lane = 0; lane < 64; ++lane) {
        for (int element = 0; element < 16; ++element) {
          if ((of_lane ? lane : element) & bit) index[lane][element] |= length;
        }
      }
      length *= 2;
      lane_bits |= of_lane ? bit : 0;
      elements *= of_lane ? 1 : 2;
    }
  }
};

struct MatrixModel {
  const char* name;
  int wave_size;
  Format format;
  LaneTable k, row;
};

inline const MatrixModel matrix_models[] = {
#define SIMULATOR_MODEL(name, wave, format, k, row) \
  {#name, wave, Format::format, LaneTable(k), LaneTable(row)},
    SIMULATOR_MATRIX_INSTRUCTIONS(SIMULATOR_MODEL)
#undef SIMULATOR_MODEL
};

// decode(vector, element, is_signed) gives an operand as a Sum.
template <class Sum, class Decode>
void multiply_as(const MatrixModel& model, const MatrixOperands* const* lanes, Decode decode) {
  if (lanes[0]->sum_bytes != model.row.elements * sizeof(Sum)) {
    fault("%s is given %u bytes of sums", model.name, lanes[0]->sum_bytes);
  }
  Sum a[64][16], b[64][16], d[16][16];
  for (int lane = 0; lane < model.wave_size; ++lane) {
    const MatrixOperands &own = *lanes[lane], &original = *lanes[lane & model.k.lane_bits];
    for (int element = 0; element < model.row.elements; ++element) {
      d[model.row.index[lane][element]][lane % 16] = element_at<Sum>(own.sums, element);
    }
    if (&own != &original) {
      if (std::memcmp(own.a, original.a, own.operand_bytes) ||
          std::memcmp(own.b, original.b, own.operand_bytes)) {
        fault("%s needs the same operands in lanes %d and %d", model.name, lane & model.k.lane_bits,
              lane);
      }
      continue;
    }
    for (int element = 0; element < model.k.elements; ++element) {
      a[model.k.index[lane][element]][lane % 16] = decode(own.a, element, own.a_signed);
      b[model.k.index[lane][element]][lane % 16] = decode(own.b, element, own.b_signed);
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < model.k.length; ++k) {
      for (int column = 0; column < 16; ++column) d[row][column] += a[k][row] * b[k][column];
    }
  }
  for (int lane = 0; lane < model.wave_size; ++lane) {
    for (int element = 0; element < model.row.elements; ++element) {
      std::memcpy(static_cast<Sum*>(lanes[lane]->sums) + element,
                  &d[model.row.index[lane][element]][lane % 16], sizeof(Sum));
    }
  }
}

inline void multiply_wave(const MatrixOperands* const* lanes, int wave_size, bool fnuz) {
  const MatrixModel& model = matrix_models[int(lanes[0]->instruction)];
  if (model.wave_size != wave_size) fault("%s is not for waves of %d", model.name, wave_size);
  for (int lane = 0; lane < wave_size; ++lane) {
    if (lanes[lane]->instruction != lanes[0]->instruction || lanes[lane]->modified ||
        lanes[lane]->operand_bytes != model.k.elements * bytes_of(model.format)) {
      fault("lane %d does not give %s the operands that it takes", lane, model.name);
    }
  }
  if (model.format == Format::fp64) {
    multiply_as<double>(model, lanes,
                        [](auto* v, int i, bool) { return element_at<double>(v, i); });
  } else if (model.format == Format::fp32) {
    multiply_as<float>(model, lanes, [](auto* v, int i, bool) { return element_at<float>(v, i); });
  } else if (model.format == Format::int8) {
    // Unsigned sums wrap around, as the hardware's do.
    multiply_as<std::uint32_t>(model, lanes, [](auto* v, int i, bool is_signed) -> int {
      return is_signed ? element_at<std::int8_t>(v, i) : element_at<std::uint8_t>(v, i);
    });
  } else {
    const float* values = code_table(model.format, fnuz);
    const bool two_bytes = bytes_of(model.format) == 2;
    multiply_as<float>(model, lanes, [=](auto* v, int i, bool) {
      return values[two_bytes ? element_at<std::uint16_t>(v, i) : element_at<std::uint8_t>(v, i)];
    });
  }
}

}  // namespace simulator
