// A product of bf16 or int8 as one of words, which hold two or four neighbours along k. The blocked
// loop moves those as it would floats.
#pragma once

#include "ck/cpu/tasks.hpp"
#include "loops.hpp"

namespace ck::cpu {

template <class Sum>
class WordProduct {
 public:
  WordProduct(const Product<float, Sum>& whole, const WordLoops& words,
              const Routines<float>& routines)
      : whole_(whole), words_(words), routines_(routines) {}

  Product<float, Sum> of_words() const {
    return {this,
            pack<true>,
            pack<false>,
            finish,
            whole_.m,
            whole_.n,
            ceil_div<offset_t>(whole_.k, per_word),
            whole_.entries,
            whole_.tile,
            in_words(whole_.a),
            in_words(whole_.b),
            nullptr,
            whole_.place ? place : nullptr};
  }

 private:
  static constexpr int per_word = Sum(1) / 2 == 0 ? 4 : 2;
  // Of what waits on the stack to be turned. Rows are whole vectors, and an odd number of lines.
  static constexpr index_t side = 16, longest = 256, pitch = longest + side;
  static constexpr index_t across = 96, deepest = 128;

  // Without data, unless its rows are whole words.
  Stored in_words(const Stored& stored) const {
    const auto& [data, row_stride, column_stride] = stored.block;
    if (column_stride != 1 || (row_stride | whole_.k) % per_word != 0) return stored.unplaced();
    return {{data, row_stride / per_word, 1}};
  }

  // One entry of a or b.
  struct Source {
    const Product<float, Sum>& whole;
    PackStored pack;
    index_t entry;

    // Elements past the last term are left as they are.
    void read(Range rows, Range words, const Block<void>& to) const {
      const Range terms = range_at(words.first * per_word, words.count * per_word, whole.k);
      pack(whole.kernel, entry, rows, terms, to);
    }
    bool ends_in_part(Range words) const {
      return (words.first + words.count) * per_word > whole.k;
    }
  };

  template <bool IsA>
  static void pack(const void* kernel, index_t entry, Range rows, Range words,
                   const Block<float>& to) {
    const auto& self = *static_cast<const WordProduct*>(kernel);
    const Stored& stored = IsA ? self.whole_.a : self.whole_.b;
    const Source source{self.whole_, stored.pack, entry};
    const bool along_k = stored.is_along_k();
    if (along_k && to.column_stride == 1) return self.read_along(source, rows, words, to);
    const index_t height = along_k ? side : across, depth = along_k ? longest : deepest;
    for (index_t row = 0; row < rows.count; row += height) {
      for (index_t word = 0; word < words.count; word += depth) {
        const Range some_rows = range_at(rows.first + row, height, rows.first + rows.count);
        const Range some_words = range_at(words.first + word, depth, words.first + words.count);
        along_k ? self.turn_along(source, some_rows, some_words, part_from(to, row, word))
                : self.read_across(source, some_rows, some_words, part_from(to, row, word));
      }
    }
  }

  void read_along(const Source& source, Range rows, Range words, const Block<float>& to) const {
    if (source.ends_in_part(words))
      routines_.clear(part_from(to, 0, words.count - 1), rows.count, 1);
    source.read(rows, words, {to.data, to.row_stride * per_word, 1});
  }

  void turn_along(const Source& source, Range rows, Range words, const Block<float>& to) const {
    alignas(64) float staged[side * pitch];
    read_along(source, rows, words, {staged, pitch, 1});
    copy_words({staged, pitch, 1}, to, rows.count, words.count);
  }

  void read_across(const Source& source, Range rows, Range words, const Block<float>& to) const {
    alignas(64) float staged[deepest * across], joined[side * across];
    if (source.ends_in_part(words)) {
      __builtin_memset(staged + (words.count - 1) * across, 0, sizeof(float) * across);
    }
    source.read(rows, words, {staged, 1, across});
    // Whole vectors are written, and a tile's columns are those.
    if (to.row_stride == 1) {
      return words_.interleave({staged, across, 1}, transposed(to), words.count, rows.count);
    }
    for (index_t word = 0; word < words.count; word += side) {
      const index_t count = min(side, words.count - word);
      words_.interleave({staged + word * across, across, 1}, {joined, across, 1}, count,
                        rows.count);
      copy_words({joined, 1, across}, part_from(to, 0, word), rows.count, count);
    }
  }

  void copy_words(const Block<const void>& from, const Block<float>& to, index_t rows,
                  index_t columns) const {
    routines_.read[int(Storage::real)](from, to, rows, columns);
  }

  static void finish(const void* kernel, index_t entry, Range rows, Range columns,
                     const Block<const Sum>& sums) {
    const auto& whole = static_cast<const WordProduct*>(kernel)->whole_;
    whole.finish(whole.kernel, entry, rows, columns, sums);
  }

  static PlainResult place(const void* kernel, index_t entry, Range rows, Range columns) {
    const auto& whole = static_cast<const WordProduct*>(kernel)->whole_;
    return whole.place(whole.kernel, entry, rows, columns);
  }

  const Product<float, Sum>& whole_;
  const WordLoops& words_;
  const Routines<float>& routines_;
};

}  // namespace ck::cpu
