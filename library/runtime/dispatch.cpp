#include "dispatch.hpp"

#include "description.hpp"
#include "ops/lookup.hpp"

namespace ck::runtime {
namespace {

std::uint64_t key_of(const Call& call) {
  InstanceKey key(call.declared);
  for (int slot = 0; slot <= call.declared.signature_inputs; ++slot) {
    key.add(dtypes[call.operands[slot].dtype].indexed);
  }
  for (int i = 0; i < call.op.parameter_count; ++i) {
    const ParameterRules& rules = call.declared.parameters[i];
    if (!rules.selects) continue;
    if (rules.type == ParameterRules::choice) key.add(std::string_view(call.word_at(i)));
    if (rules.type != ParameterRules::choice) key.add(static_cast<int64_t>(call.numbers[i]));
  }
  return key.value();
}

class Chooser {
 public:
  Chooser(const Dispatched& dispatched, const Step& step)
      : dispatched_(dispatched),
        whole_(dispatched.whole),
        call_(*step.call),
        step_(step),
        device_(dispatched.device),
        packs_(device_.packs()),
        key_(key_of(call_)) {
    if (packs_.size() == 0) throw with_wanted(device_.no_pack_error());
  }

  // Among equals the earlier pack wins, and in it the earlier layout, which is the usual one.
  Instance& best(const Tuning* tuning) const {
    const std::uint64_t sizes = tuning && call_.kind ? sizes_key(step_.sizes()) : 0;
    Instance *best = nullptr, *any = nullptr;
    double best_cost = 0;
    int best_rank = 0;
    for_each_candidate([&](Instance& next) {
      if (!(next.layout_bit & call_.layouts)) return;
      any = &next;
      const host::Fit verdict = fit(next);
      if (verdict.rejection) return;
      const int rank = tuning ? tuning->rank(next.identity, sizes) : 0;
      const bool cheaper =
          best && (verdict.cost != best_cost
                       ? verdict.cost < best_cost
                       : next.pack == best->pack && next.layout_bit < best->layout_bit);
      if (best && rank <= best_rank && (rank < best_rank || !cheaper)) return;
      best = &next;
      best_cost = verdict.cost;
      best_rank = rank;
    });
    if (!any) throw not_built(format("%s is not built", wanted_text().c_str()));
    check_encoding(best ? *best : *any);
    if (best) return *best;
    std::string reasons = format("no built instance of %s takes this call", wanted_text().c_str());
    for_each_candidate([&](Instance& next) {
      if (!(next.layout_bit & call_.layouts)) return;
      const host::Fit verdict = fit(next);
      reasons += format("\n  %s: %s%s", next.id, verdict.operand, verdict.rejection);
    });
    whole_.refuse(CK_UNSUPPORTED, -1, reasons);
  }

  Instance& pinned(const char* id) const {
    const std::string_view wanted = id;
    Instance* found = nullptr;
    for_each_candidate([&](Instance& next) {
      if (!found && next.answers_to(wanted)) found = &next;
    });
    if (found) {
      check_encoding(*found);
      if (!(found->layout_bit & call_.layouts)) {
        refuse_pin(id, format("its layout is %s, and the strides give %s", found->layout,
                              layouts_text(call_.kind, call_.layouts).c_str()));
      }
      const host::Fit verdict = fit(*found);
      if (verdict.rejection) refuse_pin(id, std::string(verdict.operand) + verdict.rejection);
      return *found;
    }
    for (std::size_t i = 0; i < packs_.size(); ++i) {
      for (const ck_instance* listed : packs_[i].contents().instances) {
        if (!listed || listed->id != wanted) continue;
        const Instance& other = static_cast<const Instance&>(*listed);
        if (other.declared->name_key == call_.declared.name_key && is_stale(other)) continue;
        refuse_pin(id,
                   format("it is for %s of %s to %s%s, and the call is %s", other.op, other.inputs,
                          other.output, spoken(axes_text(other)).c_str(), wanted_text().c_str()));
      }
    }
    Error error = not_built(format("no instance \"%s\" is built", id));
    error.instance = id;
    throw error;
  }

 private:
  template <class Body>
  void for_each_candidate(const Body& body) const {
    for (std::size_t i = 0; call_.kind && i < packs_.size(); ++i) {
      for (Instance* next = packs_[i].contents().bucket(key_); next; next = next->next_in_bucket) {
        if (next->key == key_) body(*next);
      }
    }
  }

  host::Fit fit(const Instance& instance) const { return dispatched_.fit(step_, instance); }

  void check_encoding(const Instance& instance) const {
    for (int i = 1; i <= whole_.op.operand_count; ++i) {
      const int slot = i % whole_.op.operand_count;  // the inputs first
      const DtypeFacts& dtype = dtypes[whole_.operands[slot].dtype];
      if (dtype.fp8_encoding.empty() || dtype.fp8_encoding == instance.pack->fp8) continue;
      const bool fnuz = dtype.fp8_encoding == "fnuz";
      whole_.refuse(CK_INVALID_DTYPE, slot,
                    format("has 8-bit floats in the %s encoding, and %s computes in the %s "
                           "encoding; convert it",
                           fnuz ? "FNUZ" : "OCP", instance.pack->target, fnuz ? "OCP" : "FNUZ"));
    }
  }

  // " epilogue=bias" as ", epilogue bias".
  static std::string spoken(std::string_view axes) {
    std::string text;
    for (const char letter : axes)
      text += letter == ' ' ? ", " : std::string(1, letter == '=' ? ' ' : letter);
    return text;
  }

  std::string wanted_text() const {
    const Error wanted = with_wanted({});
    return format("%s of %s to %s%s%s%s", wanted.op.c_str(), wanted.inputs.c_str(),
                  dtypes[call_.operands[0].dtype].name, wanted.layouts.empty() ? "" : ", layout ",
                  wanted.layouts.c_str(), spoken(axes_text(call_)).c_str());
  }

  Error with_wanted(Error error) const {
    const auto indexed = [this](int slot) {
      return dtypes[dtypes[call_.operands[slot].dtype].indexed].name;
    };
    error.op = form_of(call_);
    for (int slot = 1; slot <= call_.declared.signature_inputs; ++slot) {
      error.inputs.append(slot > 1 ? "," : "") += indexed(slot);
    }
    error.output = indexed(0);
    error.layouts = layouts_text(call_.kind, call_.layouts);
    const std::string axes = axes_text(call_);
    error.axes = axes.substr(!axes.empty());
    error.epilogue = value_in(axes, "epilogue");
    return error;
  }

  bool is_stale(const Instance& instance) const {
    return instance.declared->key != call_.declared.key;
  }

  // An instance that would have served, had this runtime been able to use it, is the real cause.
  void blame_pack(const Pack& pack, const Error& wanted) const {
    const PackContents& contents = pack.contents();
    for (const PackContents::Skipped& skipped : contents.skipped) {
      if (skipped.op != wanted.op || skipped.inputs != wanted.inputs) continue;
      fail(CK_BAD_PACK, "%s; build that pack for this runtime", skipped.reason.c_str());
    }
    for (const ck_instance* listed : contents.instances) {
      if (!listed || listed->op != wanted.op || listed->inputs != wanted.inputs) continue;
      const Instance& instance = static_cast<const Instance&>(*listed);
      if (!is_stale(instance)) continue;
      fail(CK_BAD_PACK, "%s has the ABI %s in %s, and %s in %s; build both from one source",
           call_.op.name, instance.declared->abi.c_str(), pack.folder, call_.declared.abi.c_str(),
           call_.declared.pack ? call_.declared.pack->folder : "the runtime");
    }
  }

  Error not_built(const std::string& what) const {
    Error error = with_wanted(Error(CK_NOT_BUILT));
    bool any_layout = false;
    for_each_candidate([&](Instance&) { any_layout = true; });
    for (std::size_t i = 0; !any_layout && i < packs_.size(); ++i) blame_pack(packs_[i], error);

    // The reasons are with the packs of the op's own package.
    const bool ours = own_declarations().of_form(error.op) || !call_.declared.pack;
    const auto* declaring = static_cast<const Pack*>(call_.declared.pack);
    const Pack* home = ours ? &packs_[0] : nullptr;
    for (std::size_t i = packs_.size(); i-- > 0;) {
      if (packs_[i].package == (ours ? "" : declaring->package)) home = &packs_[i];
    }
    error.architecture = device_.facts.architecture;
    if (home) error.target = home->target;
    error.pack_folder = (home ? home : declaring)->folder;
    error.status = home ? CK_NOT_BUILT : CK_NO_PACK;
    error.message = format("%s for %s; `buildcfg explain op=%s` gives the reason and the fix",
                           what.c_str(), (home ? home : &packs_[0])->target, error.op.c_str());
    return error;
  }

  [[noreturn]] void refuse_pin(const char* id, const std::string& reason) const {
    whole_.refuse(CK_UNSUPPORTED, -1, format("%s does not take this call: %s", id, reason.c_str()));
  }

  const Dispatched& dispatched_;
  const Call &whole_, &call_;
  const Step& step_;
  Device& device_;
  const PackList& packs_;
  const std::uint64_t key_;
};

}  // namespace

Dispatched::Dispatched(Call& call) : Steps(call), device(Device::find(call.device())) {
  for (Step& step : *this) choose(step);
}

host::Fit Dispatched::fit(const Step& step, const Instance& instance) const {
  if (whole.is_empty_result()) return {0};
  return step.call->kind->fit(step.problem, instance.facts,
                              device.driver ? &device.facts.shape : nullptr);
}

void Dispatched::confirm() {
  for (Step& step : *this) {
    if (fit(step, *step.instance).rejection) choose(step);
  }
}

void Dispatched::choose(Step& step) {
  const Chooser chooser(*this, step);
  const bool pins = whole.instance && &step == begin();
  step.instance = pins ? &chooser.pinned(whole.instance) : &chooser.best(tuning = current_tuning());
}

}  // namespace ck::runtime
