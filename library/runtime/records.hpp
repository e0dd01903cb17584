// The syntax that pack indexes, traces and tuning files share: one record a line, written as
// `kind key=value ...`. The first record names the kind of file and its format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "error.hpp"

namespace ck::runtime {

inline constexpr int record_format = 1;

// Fails with `status`, naming the path and the system's reason.
std::string read_file(const std::string& path, ck_status status);

// Removes the text up to the first of `separators`, and that separator, and returns the text.
std::string_view take_until(std::string_view& text, std::string_view separators);

bool list_contains(std::string_view comma_separated, std::string_view item);

// The value of a key in a record's line; empty if it has none.
std::string_view value_in(std::string_view line, std::string_view key);

// A copy that is never freed: the C interface promises that its strings stay valid.
const char* lasting(std::string_view text);

class RecordReader {
 public:
  // Reads the first record, which must be of `kind` and of a format that this runtime knows.
  // Faults in the file are thrown with `status`.
  RecordReader(std::string path, std::string_view kind, ck_status status);
  // For records that are compiled in.
  explicit RecordReader(std::string_view text)
      : content_(text), status_(CK_INTERNAL_ERROR), rest_(content_) {}
  RecordReader(const RecordReader&) = delete;

  // Moves to the next record, past blank lines and comments.
  bool next();

  bool ends_with_newline() const { return content_.ends_with('\n'); }
  std::string_view line() const { return line_; }
  std::string_view kind() const { return kind_; }
  std::string_view optional(std::string_view key) const { return value_in(line_, key); }
  std::string_view text(std::string_view key) const;
  std::int64_t number(std::string_view key) const { return whole(key, optional(key)); }
  std::int64_t whole(std::string_view key, std::string_view value,
                     int base = 10) const;                          // 0 if empty
  int integer(std::string_view key, std::string_view value) const;  // of either sign; 0 if empty

  std::string place() const;  // "path:line: "

  [[noreturn]] void reject(const char* pattern, ...) const CK_PRINTF(2, 3);

 private:
  std::string path_, content_;
  ck_status status_;
  std::string_view rest_, line_, kind_, file_kind_;
  int line_number_ = 0;
};

}  // namespace ck::runtime
