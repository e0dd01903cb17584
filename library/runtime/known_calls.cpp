#include "known_calls.hpp"

#include <memory>

#include "calls/memory_rules.hpp"
#include "execute.hpp"
#include "key_table.hpp"
#include "per_thread.hpp"
#include "trace.hpp"

namespace ck::runtime {

// A call with copies of all that is otherwise the caller's.
struct KeptCall {
  explicit KeptCall(const Call& given) : call(given) {
    if (call.instance) call.instance = (instance = call.instance).c_str();
    for (int i = 0; i < call.op.parameter_count; ++i) {
      if (!call.is_given(i)) continue;
      ck_parameter& value = values[i] = *call.parameter_at(i);
      value.name = (names[i] = value.name).c_str();
      if (value.word) value.word = (words[i] = value.word).c_str();
      call.give_parameter(i, value);
    }
  }

  Call call;
  ck_parameter values[max_parameters];
  std::string instance, names[max_parameters], words[max_parameters];
};

class KnownCall {
 public:
  KnownCall(const Spelling& spelling, const Call& call)
      : words_(spelling.words, spelling.words + spelling.count), kept_(call) {
    std::memcpy(addresses_, spelling.addresses, sizeof addresses_);
  }

  bool matches(const Spelling& spelling) const {
    return words_.size() == spelling.count &&
           std::memcmp(words_.data(), spelling.words, 8 * spelling.count) == 0 &&
           packs_ == &installed_packs() && dispatched_.tuning == tuning_so_far();
  }

  void move_to(const Spelling& spelling) {
    Call& call = kept_.call;
    std::uintptr_t distances[CK_MAX_OPERANDS];
    for (int slot = 0; slot < call.op.operand_count; ++slot) {
      const int at = call.position(slot);
      distances[slot] = call.has(slot) && at >= 0 ? spelling.addresses[at] - addresses_[at] : 0;
    }
    std::memcpy(addresses_, spelling.addresses, sizeof addresses_);
    call.stream = spelling.stream;
    dispatched_.move(distances);
    check_overlap(call);
    dispatched_.confirm();
  }

  void run() {
    trace(dispatched_);
    execute(dispatched_);
  }

 private:
  const std::vector<std::uint64_t> words_;
  const PackList* const packs_ = &installed_packs();
  std::uintptr_t addresses_[CK_MAX_OPERANDS];
  KeptCall kept_;
  Dispatched dispatched_{kept_.call};
};

namespace {

struct KnownCalls {
  static constexpr std::size_t capacity = 256;  // of some 20 kB each; when full, it starts anew

  KeyTable places;  // counted from one
  std::vector<std::unique_ptr<KnownCall>> calls;
};

std::uint64_t spelled_key(const Spelling& spelling) {
  std::uint64_t key = 0;
  for (std::size_t i = 0; i < spelling.count; ++i) key = key * 0x100000001b3 + spelling.words[i];
  return Hash{}.add(key).value;
}

}  // namespace

KnownCall* find_known(const Spelling& spelling) noexcept {
  const KnownCalls* known = spelling.complete ? try_per_thread<KnownCalls>() : nullptr;
  const int place = known ? known->places.get(spelled_key(spelling)) : 0;
  KnownCall* call = place ? known->calls[place - 1].get() : nullptr;
  return call && call->matches(spelling) ? call : nullptr;
}

ck_status run_again(KnownCall& known, const Spelling& spelling) {
  return guarded([&] { known.move_to(spelling), known.run(); });
}

void run_new(const Spelling& spelling, const Call& call) {
  auto made = std::make_unique<KnownCall>(spelling, call);
  if (!spelling.complete) return made->run();
  auto& known = per_thread<KnownCalls>();
  if (known.calls.size() == known.capacity) known = {};
  known.calls.push_back(std::move(made));
  known.places.set(spelled_key(spelling), static_cast<int>(known.calls.size()));
  known.calls.back()->run();
}

}  // namespace ck::runtime
