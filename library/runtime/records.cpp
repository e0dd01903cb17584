#include "records.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

namespace ck::runtime {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

}  // namespace

std::string read_file(const std::string& path, ck_status status) {
  const OpenFile file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat facts;
  const bool opened = file.descriptor >= 0 && fstat(file.descriptor, &facts) == 0;
  if (opened && S_ISCHR(facts.st_mode)) fail(status, "%s is a device, not a file", path.c_str());
  std::string content(opened ? facts.st_size + 1 : 0, '\0');
  for (std::size_t used = 0; opened;) {
    if (used == content.size()) content.resize(2 * used);
    const ssize_t got = read(file.descriptor, content.data() + used, content.size() - used);
    if (got == 0) {
      content.resize(used);
      return content;
    }
    if (got < 0 && errno != EINTR) break;
    if (got > 0) used += got;
  }
  fail(status, "cannot read %s: %s", path.c_str(), std::strerror(errno));
}

std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::size_t end =
      separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
  const std::string_view head = text.substr(0, end);
  text.remove_prefix(end == text.npos ? text.size() : end + 1);
  return head;
}

bool list_contains(std::string_view comma_separated, std::string_view item) {
  while (!comma_separated.empty()) {
    if (take_until(comma_separated, ",") == item) return true;
  }
  return false;
}

std::string_view value_in(std::string_view line, std::string_view key) {
  for (std::size_t at = line.find(key, 1); at != line.npos; at = line.find(key, at + 1)) {
    std::string_view value = line.substr(at + key.size());
    if (!is_blank(line[at - 1]) || !value.starts_with('=')) continue;
    std::size_t end = 1;
    while (end < value.size() && !is_blank(value[end])) ++end;
    return value.substr(1, end - 1);
  }
  return "";
}

const char* lasting(std::string_view text) {
  if (text.empty()) return "";
  char* copy = new char[text.size() + 1]();
  text.copy(copy, text.size());
  return copy;
}

RecordReader::RecordReader(std::string path, std::string_view kind, ck_status status)
    : path_(std::move(path)),
      content_(read_file(path_, status)),
      status_(status),
      rest_(content_),
      file_kind_(kind) {
  if (rest_.find('\0') != rest_.npos) {
    fail(status, "%s is binary or UTF-16; save it as UTF-8", path_.c_str());
  }
  for (std::size_t at = content_.find('\r'); at != content_.npos;
       at = content_.find('\r', at + 1)) {
    if (content_[at + 1] != '\n') content_[at] = '\n';
  }
  if (!next() || kind_ != kind) {
    reject("the first record must be `%s format=%d`", std::string(kind).c_str(), record_format);
  }
}

bool RecordReader::next() {
  while (!rest_.empty()) {
    if (rest_.data() == content_.data() || rest_.data()[-1] == '\n') ++line_number_;
    // Each of several joined files may start with a mark, and the one before may lack its newline.
    const std::size_t mark = rest_.substr(0, rest_.find('\n')).find(byte_order_mark);
    line_ = trim(mark == rest_.npos ? take_until(rest_, "\n") : rest_.substr(0, mark));
    if (mark != rest_.npos) rest_.remove_prefix(mark + byte_order_mark.size());
    if (line_.empty() || line_[0] == '#') continue;
    kind_ = line_.substr(0, line_.find_first_of(" \t"));
    // Files that were joined repeat their first record.
    if (kind_ == file_kind_ && number("format") != record_format) {
      reject("this is format %s, and ck-kernels %s reads format %d; use the release that wrote it",
             std::string(text("format")).c_str(), ck_version(), record_format);
    }
    return true;
  }
  return false;
}

std::string_view RecordReader::text(std::string_view key) const {
  const std::string_view value = optional(key);
  if (value.empty()) reject("the record needs %s=VALUE", std::string(key).c_str());
  return value;
}

std::int64_t RecordReader::whole(std::string_view key, std::string_view text, int base) const {
  if (text.empty()) return 0;
  const std::string digits(text);
  char* end = nullptr;
  errno = 0;
  const std::int64_t value = std::strtoll(digits.c_str(), &end, base);
  if (*end || (errno == ERANGE) || value < 0) {
    reject("%s=%s is not a whole number of zero or more", std::string(key).c_str(), digits.c_str());
  }
  return value;
}

int RecordReader::integer(std::string_view key, std::string_view text) const {
  int value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (!text.empty() && (end != last || error != std::errc{})) {
    reject("%s=%s is not a whole number of 32 bits", std::string(key).c_str(),
           std::string(text).c_str());
  }
  return value;
}

void RecordReader::reject(const char* pattern, ...) const {
  va_list arguments;
  va_start(arguments, pattern);
  const std::string reason = format_list(pattern, arguments);
  va_end(arguments);
  fail(status_, "%s%s", place().c_str(), reason.c_str());
}

std::string RecordReader::place() const {
  return format("%s:%d: ", path_.c_str(), line_number_ ? line_number_ : 1);
}

}  // namespace ck::runtime
