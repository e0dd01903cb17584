#include "packs/unit.hpp"

namespace ck::runtime {

Unit* read_unit(const RecordReader& record, std::string_view line, const ck_pack& pack) {
  const std::string file(value_in(line, "file"));
  if (file.empty()) record.reject("the record needs file=VALUE");
  if (file[0] == '/' || ("/" + file + "/").find("/../") != file.npos) {
    record.reject("the unit %s is outside its pack", file.c_str());
  }
  return new Unit{lasting(value_in(line, "id")), pack.folder + ("/" + file),
                  static_cast<std::uint64_t>(record.whole("bytes", value_in(line, "bytes"))),
                  static_cast<std::uint32_t>(record.whole("crc32", value_in(line, "crc32"), 16)),
                  nullptr};
}

}  // namespace ck::runtime
