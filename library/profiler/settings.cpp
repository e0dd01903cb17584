#include "settings.hpp"

#include <cstdlib>

#include "records.hpp"

namespace ck::profiler {

const char usage[] =
    R"(usage: ck-profiler OP [options]           verify and time the instances that fit
       ck-profiler --trace FILE [options]  the same for each call in a trace
       ck-profiler list [OP] [--device D]  the built ops, or the instances of one

The problem:
  --dtype T[,T]     of the inputs (default: the first that is built)
  --out-dtype T     of the result, where there is a choice
  --layout L        mk_kn, mk_nk, km_kn, km_nk; channels_last, channels_first
  --NAME VALUE      any parameter of the op, such as --eps 1e-6, --relu 1 or --epilogue bias
  --variant V       its first choice: an epilogue, a function or a reduction
  products          --m 1024 --n 1024 --k 1024, and --batch 8 for the batched ones
  convolutions      --batch 8 --channels 64 --filters 64 --groups 1
                    --input 28 --filter 3 --stride 1 --padding 0 --dilation 1 (each N or NxN...)
  row ops           --rows 1024 --length 1024; --broadcast makes elementwise's y one row
  attention         --batch 2 --heads 8 --key-heads 8 --queries 512 --keys 512 --size 64
                    --value-size 64; --masks 1 adds a mask
  norms, pooling    --batch 8 --channels 64 --input 28x28 --channels-last 0; --groups 32 for
                    groupnorm, --window 2 for pooling, and --return-indices 1 for max_pool
  other ops         each axis that its shapes name, and --batch for the leading ones

The run:
  --device D        cpu, hip:N or cuda:N (default: the first GPU with a pack, or else the CPU)
  --instance ID     only this one, whose data types, layout and epilogue become the defaults
  --time-ms N       how long to time each instance (default: 100)
  --seed N          of the random operands (default: 0)
  --no-verify       do not compare with the reference
  --json            print JSON in place of a table
  --save FILE       add the winners to a tuning file, for CK_TUNING_FILE
  --help, --version
)";

namespace {

constexpr std::string_view switches = "broadcast,no-verify,json,help,version";
// Any other is a name that only an op's declaration can know.
constexpr std::string_view common_options =
    "operand,broadcast,no-verify,json,trace,dtype,out-dtype,layout,variant,m,n,k,batch,channels,"
    "filters,groups,input,filter,stride,"
    "padding,dilation,rows,length,device,instance,time-ms,seed,save";

std::string dashed(std::string_view name) {
  std::string text(name);
  for (char& letter : text) letter = letter == '_' ? '-' : letter;
  return text;
}

int64_t parse_number(std::string_view name, const std::string& digits, int minimum) {
  char* end = nullptr;
  const int64_t value = std::strtoll(digits.c_str(), &end, 10);
  if (digits.empty() || *end || value < minimum || value > INT32_MAX) {
    fail(CK_INVALID_ARGUMENT, "--%s needs a whole number from %d to %d, not \"%s\"",
         std::string(name).c_str(), minimum, INT32_MAX, digits.c_str());
  }
  return value;
}

}  // namespace

void Settings::set(std::string_view typed, std::string_view value) {
  const std::string name = dashed(typed);
  for (Entry& entry : entries_) {
    if (entry.name != name) continue;
    entry.value = value;
    return;
  }
  entries_.push_back({name, std::string(value), false});
}

const Settings::Entry* Settings::find(std::string_view typed) const {
  const std::string name = dashed(typed);
  for (const Entry& entry : entries_) {
    if (entry.name != name) continue;
    entry.read = true;
    return &entry;
  }
  return nullptr;
}

std::string Settings::text(std::string_view name, std::string_view otherwise) const {
  const Entry* entry = find(name);
  return entry ? entry->value : std::string(otherwise);
}

int64_t Settings::number(std::string_view name, int64_t otherwise, int minimum) const {
  return has(name) ? parse_number(name, text(name), minimum) : otherwise;
}

void Settings::numbers(std::string_view name, int64_t otherwise, int minimum, int count,
                       int64_t* to) const {
  const std::string whole = text(name, format("%ld", otherwise));
  std::string_view rest = whole;
  int given = 0;
  do {
    to[given++] = parse_number(name, std::string(runtime::take_until(rest, "xX,")), minimum);
  } while (!rest.empty() && given < count);
  if (!rest.empty() || (given != 1 && given != count)) {
    fail(CK_INVALID_ARGUMENT,
         "--%s needs one number, or one for each of %d dimension(s), not \"%s\"",
         std::string(name).c_str(), count, whole.c_str());
  }
  for (; given < count; ++given) to[given] = to[0];
}

int Settings::reals(std::string_view name, std::string_view otherwise, double* to) const {
  const std::string whole = text(name, otherwise);
  int count = 0;
  for (std::string_view rest = whole; !rest.empty(); ++count) {
    const std::string word(runtime::take_until(rest, "xX,"));
    char* end = nullptr;
    const double value = word == "true" ? 1 : std::strtod(word.c_str(), &end);
    if (count == CK_MAX_RANK || word.empty() || (end && *end && word != "false")) {
      fail(CK_INVALID_ARGUMENT, "--%s needs a number, or a list such as 2x2, not \"%s\"",
           dashed(name).c_str(), whole.c_str());
    }
    to[count] = value;
  }
  return count;
}

void Settings::reject_unread(const std::string& command) const {
  for (const Entry& entry : entries_) {
    if (entry.read) continue;
    const std::string what = entry.name == "operand" ? entry.value : "--" + entry.name;
    if (!runtime::list_contains(common_options, entry.name)) {
      fail(CK_INVALID_ARGUMENT, "unknown option %s; see --help", what.c_str());
    }
    fail(CK_INVALID_ARGUMENT, "%s does not apply to %s; see --help", what.c_str(), command.c_str());
  }
}

Settings parse_command_line(int count, char** words) {
  Settings settings;
  int plain_words = 0;
  for (int i = 1; i < count; ++i) {
    std::string_view word = words[i];
    if (!word.starts_with('-')) {
      if (plain_words == 2) fail(CK_INVALID_ARGUMENT, "unexpected \"%s\"; see --help", words[i]);
      settings.set(plain_words++ ? "operand" : "command", word);
      continue;
    }
    const bool has_value = word.find('=') != word.npos;
    word.remove_prefix(word.starts_with("--") ? 2 : 1);
    const std::string_view name = word == "h" ? "help" : runtime::take_until(word, "=");
    if (runtime::list_contains(switches, name)) {
      if (has_value) fail(CK_INVALID_ARGUMENT, "%s: that option takes no value", words[i]);
      settings.set(name, "");
    } else if (!has_value && (i + 1 == count || std::string_view(words[i + 1]).starts_with("--"))) {
      fail(CK_INVALID_ARGUMENT, "%s needs a value", words[i]);
    } else {
      settings.set(name, has_value ? word : words[++i]);
    }
  }
  return settings;
}

}  // namespace ck::profiler
