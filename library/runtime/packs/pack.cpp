#include "packs/pack.hpp"

#include "lock.hpp"
#include "records.hpp"

namespace ck::runtime {
namespace {

Mutex contents_mutex;
[[maybe_unused]] const int contents_at_fork = release_in_forked_child<contents_mutex>();

std::string index_path(const Pack& pack) { return std::string(pack.folder) + "/index.txt"; }

std::string_view public_part(std::string_view version) { return take_until(version, "+"); }

Unit& unit_of(const RecordReader& record, const std::vector<Unit*>& units) {
  const std::string id(record.text("unit"));
  for (std::size_t i = units.size(); i-- > 0;) {
    if (units[i]->id == id) return *units[i];
  }
  record.reject("no earlier line lists the unit %s", id.c_str());
}

}  // namespace

Pack::Pack(const std::string& where) : ck_pack{"", "", "", "", "", lasting(where), nullptr} {
  try {
    RecordReader record(index_path(*this), "pack", CK_BAD_PACK);
    version = lasting(record.text("version"));
    digest = record.text("digest");
    package = record.optional("package");
    const std::string abi(record.text("abi"));
    if (!record.next() || record.kind() != "target") record.reject("a `target` line must follow");
    target = lasting(record.text("name"));
    platform = lasting(record.text("platform"));
    runs_on = lasting(record.text("runs_on"));
    fp8 = lasting(record.optional("fp8"));
    xnack = record.optional("xnack");
    sramecc = record.optional("sramecc");
    generic = record.number("generic") != 0;
    cuda = static_cast<int>(record.number("cuda"));
    ptx_driver = static_cast<int>(record.number("ptx_driver"));
    if (public_part(version) != public_part(ck_version())) {
      fail(CK_BAD_PACK, "it is of version %s and the runtime of version %s; install matching ones",
           version, ck_version());
    }
    if (abi != ck_abi_hash()) {
      fail(CK_BAD_PACK, "its kernel ABI is %s and the runtime's is %s; build both from one source",
           abi.c_str(), ck_abi_hash());
    }
    while (record.next() && record.kind() != "unit") declarations.read(record, this);
  } catch (const Error& error) {
    refusal = lasting(error.message);
  }
}

const PackContents& Pack::contents() const {
  if (const PackContents* known = contents_.load(std::memory_order_acquire)) return *known;
  const Lock lock(contents_mutex);
  if (!contents_.load()) contents_.store(read_contents());
  return *contents_.load();
}

const PackContents* Pack::read_contents() const {
  if (refusal) fail(CK_BAD_PACK, "the pack in %s cannot be used: %s", folder, refusal);
  RecordReader record(index_path(*this), "pack", CK_BAD_PACK);
  if (record.text("digest") != digest) {
    record.reject("the pack was replaced while this process ran; start it again");
  }
  const std::size_t promised = record.number("instances");  // an index may leave it out
  PackContents contents;
  std::vector<Unit*> units;
  while (record.next()) {
    if (record.kind() == "unit") units.push_back(read_unit(record, record.line(), *this));
    if (record.kind() != "instance") continue;
    std::string why_not;
    Instance* instance = read_instance(record, *this, unit_of(record, units), why_not);
    if (!instance) {
      contents.skipped.push_back({std::string(record.text("op")),
                                  std::string(record.optional("inputs")),
                                  record.place() + why_not});
      continue;
    }
    contents.instances.push_back(instance);
    Instance** link = &contents.buckets[instance->key % PackContents::bucket_count];
    while (*link) link = &(*link)->next_in_bucket;
    *link = instance;
  }
  if (contents.instances.size() + contents.skipped.size() < promised ||
      !record.ends_with_newline()) {
    record.reject("the index is cut short; install its pack again");
  }
  contents.instances.push_back(nullptr);
  return new PackContents(std::move(contents));
}

}  // namespace ck::runtime
