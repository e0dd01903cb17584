#include "packs/pack.hpp"

#include "lock.hpp"
#include "records.hpp"

namespace ck::runtime {
namespace {

Mutex contents_mutex;
[[maybe_unused]] const int contents_at_fork = release_in_forked_child<contents_mutex>();

// The C interface promises that its strings stay valid.
const char* lasting(std::string_view text) {
  if (text.empty()) return "";
  char* copy = new char[text.size() + 1]();
  text.copy(copy, text.size());
  return copy;
}

std::string index_path(const Pack& pack) { return std::string(pack.folder) + "/index.txt"; }

std::string_view public_part(std::string_view version) { return take_until(version, "+"); }

int element_bytes(const RecordReader& record, std::string_view name) {
  for (const DtypeFacts& dtype : dtypes) {
    if (dtype.indexed == name) return dtype.bytes;
  }
  record.reject("unknown data type \"%s\"", std::string(name).c_str());
}

LayoutSet layout_bit(const RecordReader& record, std::string_view name) {
  for (const std::string_view& known : layout_names) {
    if (known == name) return 1u << (&known - layout_names);
  }
  record.reject("unknown layout \"%s\"", std::string(name).c_str());
}

Unit* read_unit(const RecordReader& record, const Pack& pack) {
  const std::string file(record.text("file"));
  if (file[0] == '/' || ("/" + file + "/").find("/../") != file.npos) {
    record.reject("the unit %s is outside its pack", file.c_str());
  }
  return new Unit{lasting(record.text("id")), pack.folder + ("/" + file),
                  static_cast<std::uint64_t>(record.number("bytes")),
                  static_cast<std::uint32_t>(record.number("crc32", 16)), nullptr};
}

KernelShape read_shape(const RecordReader& record) {
  const auto number = [&](std::string_view key) { return static_cast<int>(record.number(key)); };
  std::string_view inputs = record.text("inputs");
  KernelShape shape{};
  shape.kernel = record.text("kernel");
  shape.layout = record.optional("layout");
  shape.family = record.text("family");
  shape.epilogue = record.optional("epilogue");
  shape.a_bytes = element_bytes(record, take_until(inputs, ","));
  shape.b_bytes = inputs.empty() ? shape.a_bytes : element_bytes(record, inputs);
  shape.output_bytes = element_bytes(record, record.text("output"));
  shape.threads = number("threads");
  shape.tile_m = number("tile_m");
  shape.tile_n = number("tile_n");
  shape.k_bytes = number("k_bytes");
  shape.vector_bytes = number("vector_bytes");
  shape.stages = number("stages");
  shape.items = number("items");
  shape.statistics = number("statistics");
  return shape;
}

Instance* read_instance(const RecordReader& record, const Pack& pack,
                        const std::vector<Unit*>& units) {
  const std::string_view unit_id = record.text("unit");
  Unit* home = nullptr;
  for (std::size_t i = units.size(); !home && i-- > 0;) {
    if (units[i]->id == unit_id) home = units[i];
  }
  if (!home) record.reject("no earlier line lists the unit %s", std::string(unit_id).c_str());

  Instance* instance = new Instance{};
  instance->shape = read_shape(record);
  instance->home = home;
  instance->pack = &pack;
  instance->id = lasting(record.text("id"));
  instance->op = lasting(record.text("op"));
  instance->inputs = lasting(record.text("inputs"));
  instance->output = lasting(record.text("output"));
  instance->layout = instance->shape.layout.c_str();
  instance->family = instance->shape.family.c_str();
  instance->tile = lasting(record.optional("tile"));
  instance->epilogue = instance->shape.epilogue.c_str();
  instance->symbol = lasting(record.text("symbol"));
  instance->unit = home->id;
  instance->record = lasting(record.line());
  if (std::string_view(pack.platform) != "cpu") {
    instance->gpu_argument_bytes = gpu_argument_bytes(instance->shape);
  }
  std::string_view second_input = instance->inputs;
  const std::string_view first_input = take_until(second_input, ",");
  instance->layout_bit = layout_bit(record, instance->layout);
  instance->kind_key =
      kind_key(instance->op, first_input, second_input, instance->output, instance->epilogue);
  instance->identity = instance_identity(instance->id, pack.target);
  return instance;
}

}  // namespace

std::uint64_t instance_identity(std::string_view id, std::string_view target) {
  return Hash{}.add(id).add(target).value;
}

Pack::Pack(const std::string& where) : ck_pack{"", "", "", "", "", lasting(where), nullptr} {
  try {
    RecordReader record(index_path(*this), "pack", CK_BAD_PACK);
    version = lasting(record.text("version"));
    digest = record.text("digest");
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
    if (public_part(version) != public_part(ck_version())) {
      fail(CK_BAD_PACK, "it is of version %s and the runtime of version %s; install matching ones",
           version, ck_version());
    }
    if (abi != ck_abi_hash()) {
      fail(CK_BAD_PACK, "its kernel ABI is %s and the runtime's is %s; build both from one source",
           abi.c_str(), ck_abi_hash());
    }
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
    if (record.kind() == "unit") units.push_back(read_unit(record, *this));
    if (record.kind() != "instance") continue;
    Instance* instance = read_instance(record, *this, units);
    contents.instances.push_back(instance);
    Instance** link = &contents.buckets[instance->kind_key % PackContents::bucket_count];
    while (*link) link = &(*link)->next_in_bucket;
    *link = instance;
  }
  if (contents.instances.size() < promised || !record.ends_with_newline()) {
    record.reject("the index is cut short; install its pack again");
  }
  contents.instances.push_back(nullptr);
  return new PackContents(std::move(contents));
}

}  // namespace ck::runtime
