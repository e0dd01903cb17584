#include "ops/lookup.hpp"

#include "loading.hpp"
#include "ops/own.hpp"
#include "packs/registry.hpp"

namespace ck::runtime {

namespace {

// Read as the library loads: a static that is made at its first use has a lock, which a forked
// child could inherit.
const Declarations& own = *[] {
  auto* declarations = new Declarations;
  for (RecordReader record(declared_ops); record.next();) declarations->read(record, nullptr);
  return declarations;
}();

const Declaration* find_in(const Declarations& declarations, std::uint64_t name_key) {
  for (const Declaration* op : declarations.ops) {
    if (op->name_key == name_key) return op;
  }
  return nullptr;
}

bool is_callable(const Declaration& op) {
  return op.refusal.empty() && (!op.steps.empty() || kind_of(op));
}

const host::Kind* find_kind(const Declaration& op, std::string* why_not) {
  if (op.kind_library)
    return static_cast<const host::Kind*>(host_symbol(*op.kind_library, "ck_kind"));
  const OwnKind* found = own_kinds;
  while (found->name && found->name != op.kind_name) ++found;
  const std::string abi(value_in(Declarations::named(own.kinds, op.kind_name), "abi"));
  if (found->name && abi == op.kind_abi) return found->kind;
  if (why_not) {
    *why_not = found->name ? format("its kind %s has the ABI %s, and the runtime's has %s",
                                    op.kind_name.c_str(), op.kind_abi.c_str(), abi.c_str())
                           : format("unknown kind \"%s\"", op.kind_name.c_str());
  }
  return nullptr;
}

template <class Body>
void for_each_op(const Body& body) {
  const PackList& packs = installed_packs();
  for (std::size_t i = 0; i <= packs.size(); ++i) {
    for (const Declaration* op : (i ? packs[i - 1].declarations : own).ops) {
      if (find_op(op->name) == op) body(*op);
    }
  }
}

}  // namespace

const Declarations& own_declarations() { return own; }

const Declaration* find_op(const char* name) {
  const std::uint64_t key = host::key_of(name);
  const Declaration* first = find_in(own, key);
  if (first && is_callable(*first)) return first;
  const PackList& packs = installed_packs();
  for (std::size_t i = 0; i < packs.size(); ++i) {
    const Declaration* op = packs[i].refusal ? nullptr : find_in(packs[i].declarations, key);
    // A library is not opened just to find its op.
    if (op && op->refusal.empty() && (op->kind_library || is_callable(*op))) return op;
    if (!first) first = op;
  }
  return first;
}

const Declaration& op_named(const char* name) {
  if (const Declaration* op = find_op(name)) return *op;
  std::string names;
  for_each_op([&](const Declaration& op) { names.append(names.empty() ? "" : ", ") += op.name; });
  fail(CK_INVALID_ARGUMENT, "no op is called \"%.200s\"; the library and its packs have %s", name,
       names.c_str());
}

std::string all_declarations() {
  std::string records;
  for_each_op([&](const Declaration& op) { records += op.refusal.empty() ? op.records : ""; });
  return records;
}

const host::Kind* kind_of(const Declaration& op, std::string* why_not) {
  if (const host::Kind* known = op.kind.load(std::memory_order_acquire)) return known;
  const host::Kind* kind = op.steps.empty() ? find_kind(op, why_not) : nullptr;
  if (!kind) return nullptr;
  for (std::string_view rest = op.layouts; !rest.empty();) {
    const int index = layout_index(*kind, take_until(rest, ","));
    if (index >= 0) op.offered_layouts |= 1u << index;
  }
  op.kind.store(kind);
  return kind;
}

int layout_index(const host::Kind& kind, std::string_view layout) {
  std::string_view rest = kind.layouts;
  int index = 0;
  do {
    if (take_until(rest, ",") == layout) return index;
  } while (!rest.empty() && ++index < 32);
  return -1;
}

std::string layouts_text(const host::Kind* kind, unsigned layouts) {
  std::string text;
  for (std::string_view rest = kind ? kind->layouts : ""; !rest.empty(); layouts >>= 1) {
    const std::string_view name = take_until(rest, ",");
    if (layouts & 1) text.append(text.empty() ? "" : ",") += name;
  }
  return text;
}

}  // namespace ck::runtime
