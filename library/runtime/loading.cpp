#include "loading.hpp"

#include <dlfcn.h>

#include "lock.hpp"
#include "records.hpp"

namespace ck::runtime {
namespace {

Mutex loading_mutex;
[[maybe_unused]] const int loading_at_fork = release_in_forked_child<loading_mutex>();

// The CRC-32 of zlib, eight bytes a step.
std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t table[8][256];
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& row : table) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320 : 0);
      row[byte] = crc;
    }
  }
  std::uint32_t crc = ~0u;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint32_t next = 0;
    for (int i = 0; i < 8; ++i) next ^= table[7 - i][(bytes[i] ^ (i < 4 ? crc >> 8 * i : 0)) & 255];
    crc = next;
  }
  for (const char byte : bytes) crc = (crc >> 8) ^ table[0][(crc ^ byte) & 255];
  return ~crc;
}

// A driver is given no length, and reads past the end of a truncated image.
std::string checked_image(const Unit& unit) {
  std::string image = read_file(unit.path, CK_BAD_PACK);
  if (image.size() != unit.bytes) {
    fail(CK_BAD_PACK, "%s has %zu bytes, and its index says %lu", unit.path.c_str(), image.size(),
         unit.bytes);
  }
  if (const std::uint32_t crc = crc32(image); crc != unit.crc32) {
    fail(CK_BAD_PACK, "%s has the checksum %08x, and its index says %08x", unit.path.c_str(), crc,
         unit.crc32);
  }
  return image;
}

void* handle_on(const std::atomic<const Loaded*>& list, const Device& device) {
  const Loaded* entry = list.load(std::memory_order_acquire);
  while (entry && entry->device != device.info.device) entry = entry->next;
  return entry ? entry->handle : nullptr;
}

void* remember(std::atomic<const Loaded*>& list, const Device& device, void* handle) {
  list.store(new Loaded{device.info.device, handle, list.load()});
  return handle;
}

void* open_library(const Unit& unit) {
  checked_image(unit);
  void* library = dlopen(unit.path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) fail(CK_BAD_PACK, "%s", dlerror());
  return library;
}

void* symbol_in(void* library, const Unit& unit, const char* symbol) {
  void* address = dlsym(library, symbol);
  if (!address) fail(CK_BAD_PACK, "%s has no symbol %s", unit.path.c_str(), symbol);
  return address;
}

void* load_module(const Unit& unit, Device& device) {
  if (!device.driver) return open_library(unit);
  const std::string* kept = new std::string(checked_image(unit));
  try {
    return device.driver->load_module(kept->data());
  } catch (...) {
    delete kept;
    throw;
  }
}

void* load_function(Instance& instance, Device& device) {
  Unit& unit = *instance.home;
  void* module = handle_on(unit.modules, device);
  if (!module) module = remember(unit.modules, device, load_module(unit, device));
  if (device.driver) {
    return device.driver->find_function(module, instance.symbol, device.facts.shape);
  }
  return symbol_in(module, unit, instance.symbol);
}

}  // namespace

const void* host_symbol(const Unit& unit, const char* symbol) {
  const Lock lock(loading_mutex);
  return symbol_in(open_library(unit), unit, symbol);
}

void* function_of(Instance& instance, Device& device) {
  if (void* function = handle_on(instance.functions, device)) return function;
  const Lock lock(loading_mutex);
  if (void* function = handle_on(instance.functions, device)) return function;
  try {
    return remember(instance.functions, device, load_function(instance, device));
  } catch (Error& error) {
    error.message = format("cannot load the unit %s on %s: %s%s", instance.unit, device.info.label,
                           error.message.c_str(),
                           error.status == CK_BAD_PACK ? "; install its pack again" : "");
    throw;
  }
}

}  // namespace ck::runtime
