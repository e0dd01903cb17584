// A value for each thread and type.
#pragma once

#include <pthread.h>

#include <cstdlib>
#include <new>

namespace ck::runtime {

struct ThreadKey {
  pthread_key_t key;
  bool made;
};

// Made as the library loads: a local static has a lock, which a forked child could inherit.
template <class T>
inline const ThreadKey key_for = [] {
  pthread_key_t key{};
  const auto destroy = [](void* value) { static_cast<T*>(value)->~T(), std::free(value); };
  const bool made = pthread_key_create(&key, destroy) == 0;
  return ThreadKey{key, made};
}();

// Not thread_local: the main thread's would be destroyed before a client's static objects, whose
// destructors may still call the library. Null without memory; it does not throw, since a thread's
// first exception needs memory too.
template <class T>
T* try_per_thread() noexcept {
  const auto& [key, has_key] = key_for<T>;
  if (!has_key) return nullptr;
  if (void* value = pthread_getspecific(key)) return static_cast<T*>(value);
  void* memory = std::malloc(sizeof(T));
  if (memory && pthread_setspecific(key, memory) == 0) return new (memory) T();
  std::free(memory);
  return nullptr;
}

template <class T>
T& per_thread() {
  if (T* value = try_per_thread<T>()) return *value;
  throw std::bad_alloc();
}

}  // namespace ck::runtime
