// A value for each thread and type.
#pragma once

#include <pthread.h>

#include <cstdlib>
#include <new>

namespace ck::runtime {

// A thread's values are a list under one key: a process has only 1,024 keys for all its libraries.
struct ThreadValue {
  ThreadValue* next;
  const void* type;
  void (*destroy)(ThreadValue*);
};

struct ThreadKey {
  pthread_key_t key;
  bool made;
};

// Made as the library loads: a local static has a lock, which a forked child could inherit.
inline const ThreadKey thread_key = [] {
  pthread_key_t key{};
  const auto destroy_all = [](void* first) {
    for (auto *value = static_cast<ThreadValue*>(first), *next = value; value; value = next) {
      next = value->next;
      value->destroy(value), std::free(value);
    }
  };
  const bool made = pthread_key_create(&key, destroy_all) == 0;
  return ThreadKey{key, made};
}();

// Not thread_local: the main thread's would be destroyed before a client's static objects, whose
// destructors may still call the library. Null without memory; it does not throw, since a thread's
// first exception needs memory too.
template <class T>
T* try_per_thread() noexcept {
  struct Held : ThreadValue {
    T value{};
  };
  static char type;
  if (!thread_key.made) return nullptr;
  auto* const first = static_cast<ThreadValue*>(pthread_getspecific(thread_key.key));
  for (ThreadValue* each = first; each; each = each->next) {
    if (each->type == &type) return &static_cast<Held*>(each)->value;
  }
  void* memory = std::malloc(sizeof(Held));
  if (!memory || pthread_setspecific(thread_key.key, memory) != 0) {
    return std::free(memory), nullptr;
  }
  const auto destroy = [](ThreadValue* held) { static_cast<Held*>(held)->~Held(); };
  return &(new (memory) Held{{first, &type, destroy}})->value;
}

template <class T>
T& per_thread() {
  if (T* value = try_per_thread<T>()) return *value;
  throw std::bad_alloc();
}

}  // namespace ck::runtime
