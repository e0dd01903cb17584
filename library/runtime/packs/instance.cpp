#include "packs/instance.hpp"

#include "dtypes.hpp"
#include "ops/lookup.hpp"
#include "packs/pack.hpp"

namespace ck::runtime {
namespace {

// What an index does not declare is as in the library that the runtime was built with.
const Declaration* declaration_for(const Pack& pack, std::string_view form) {
  const Declaration* op = pack.declarations.of_form(form);
  return op ? op : own_declarations().of_form(form);
}

std::string_view family_facts(const Pack& pack, std::string_view family) {
  const std::string_view line = Declarations::named(pack.declarations.families, family);
  return line.empty() ? Declarations::named(own_declarations().families, family) : line;
}

class InstanceRecord final : public host::Record {
 public:
  InstanceRecord(const RecordReader& record, const Declaration& op, std::string_view family)
      : record_(record), op_(op), family_(family) {}

  int number(const char* key) const override {
    const std::string_view own = record_.optional(key);
    return record_.integer(key, own.empty() ? value_in(family_, key) : own);
  }

  bool is(const char* key, const char* word) const override {
    const int index = op_.parameter_named(key);
    const char* usual = index < 0 ? nullptr : op_.parameters[index].usual.word;
    const std::string_view own = record_.optional(key);
    return (own.empty() && usual ? usual : own) == word;
  }

 private:
  const RecordReader& record_;
  const Declaration& op_;
  std::string_view family_;
};

std::nullptr_t unknown(std::string& why_not, const char* what, std::string_view word) {
  why_not = format("unknown %s \"%s\"", what, std::string(word).c_str());
  return nullptr;
}

}  // namespace

std::uint64_t instance_identity(std::string_view id, std::string_view target) {
  return Hash{}.add(id).add(target).value;
}

Instance* read_instance(const RecordReader& record, const Pack& pack, Unit& home,
                        std::string& why_not) {
  const Declaration* op = declaration_for(pack, record.text("op"));
  if (!op) return unknown(why_not, "op", record.text("op"));
  const host::Kind* kind = nullptr;
  try {
    why_not = op->refusal;
    if (why_not.empty()) kind = kind_of(*op, &why_not);
  } catch (const Error& error) {
    why_not = error.message;
  }
  if (!kind) return nullptr;

  InstanceRecord facts(record, *op, family_facts(pack, record.text("family")));
  facts.layout = layout_index(*kind, record.optional("layout"));
  if (facts.layout < 0) return unknown(why_not, "layout", record.optional("layout"));
  InstanceKey key(*op);
  std::string_view inputs = record.text("inputs");
  for (int slot = 0; slot <= op->signature_inputs; ++slot) {
    const std::string_view name = slot ? take_until(inputs, ",") : record.text("output");
    if (!dtype_named(name)) return unknown(why_not, "data type", name);
    key.add(dtype_named(name));
    facts.bits[slot] = dtypes[dtype_named(name)].bits;
  }
  for (int i = 0; i < op->parameter_count; ++i) {
    const ParameterRules& axis = op->parameters[i];
    if (!axis.selects) continue;
    const std::string value(record.optional(axis.name));
    if (axis.type == ParameterRules::choice) key.add(value);
    if (axis.type != ParameterRules::choice) key.add(std::atoll(value.c_str()));
  }

  Instance* instance = new Instance{};
  const std::size_t argument_bytes = kind->read(facts, instance->facts);
  static_cast<ck_instance&>(*instance) = {
      &pack,
      lasting(record.text("id")),
      lasting(record.text("op")),
      lasting(record.text("inputs")),
      lasting(record.text("output")),
      lasting(record.optional("layout")),
      lasting(record.text("family")),
      lasting(record.optional("tile")),
      lasting(record.optional("epilogue")),
      lasting(record.text("symbol")),
      home.id,
      lasting(record.line()),
      std::string_view(pack.platform) == "cpu" ? 0 : argument_bytes};
  instance->formerly = value_in(instance->record, "formerly");
  instance->declared = op;
  instance->home = &home;
  instance->layout_bit = 1u << facts.layout;
  instance->key = key.value();
  instance->identity = instance_identity(instance->id, pack.target);
  return instance;
}

}  // namespace ck::runtime
