// Preloaded into each process of a wrapped build. It starts the shim in place of a compiler,
// however that is named, and lets the session say how old a source or an object looks to the build
// tool. A call may come between vfork and exec, so nothing here allocates.
#define _GNU_SOURCE
#undef _FILE_OFFSET_BITS
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "session.h"  // HOOK, SOCKET, AGED_SECONDS, and the lists SHIM, COMPILERS, BUILDERS and SOURCES

static const char* const shim[] = {SHIM};
static const char* const compilers[] = {COMPILERS, NULL};
static const char* const builders[] = {BUILDERS, NULL};
static const char* const sources[] = {SOURCES, NULL};
static const char preload[] = "LD_PRELOAD=";
enum { shim_words = sizeof shim / sizeof *shim, preload_length = sizeof preload - 1 };

static int in_builder;
static __typeof__(execve)*next_execve, *next_execvpe;

static int named(const char* path, const char* const* globs) {
  const char* slash = strrchr(path, '/');
  for (; *globs; ++globs)
    if (fnmatch(*globs, slash ? slash + 1 : path, 0) == 0) return 1;
  return 0;
}

static size_t count(char* const* words) {
  size_t n = 0;
  while (words && words[n]) ++n;
  return n;
}

// The session's answer, or 0. A question is a letter, the working folder, a zero and a path.
static int64_t ask(char letter, const char* path) {
  char question[2 * PATH_MAX + 2] = {letter};
  struct sockaddr_un address = {AF_UNIX, SOCKET};
  int64_t answer = 0;
  int saved = errno;
  if (strlen(path) < PATH_MAX && getcwd(question + 1, PATH_MAX)) {
    char* end = stpcpy(question + strlen(question) + 1, path) + 1;
    int line = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (TEMP_FAILURE_RETRY(connect(line, (struct sockaddr*)&address, sizeof address)) == 0 &&
        send(line, question, end - question, MSG_NOSIGNAL) > 0)
      TEMP_FAILURE_RETRY(recv(line, &answer, sizeof answer, MSG_WAITALL));
    close(line);
  }
  errno = saved;
  return answer;
}

// Tells the session of what looks like a compile by an unknown program. Returns whether to refuse
// it.
static int escapes(const char* path, char* const* argv) {
  static const char* const back_ends[] = {"cc1", "cc1plus", NULL};
  int certain = named(path, back_ends), likely = certain;
  for (size_t i = 1; i < count(argv); ++i) {
    if (!strcmp(argv[i], "-E")) return 0;
    likely |= !strcmp(argv[i], "-c");
  }
  for (size_t i = 1; likely && i < count(argv); ++i)
    if (named(argv[i], sources) && ask(certain ? 'R' : 'U', argv[i])) return 1;
  return 0;
}

// Whether `file` is a program. It is looked for on PATH if `search` is set.
static int find(const char* file, int search, char* found) {
  const char* folder = search && !strchr(file, '/') ? getenv("PATH") : "";
  for (folder = folder ? folder : "/bin:/usr/bin";; ++folder) {
    size_t length = strcspn(folder, ":");
    if (length + strlen(file) + 3 < PATH_MAX) {
      char* end = mempcpy(found, folder, length);
      strcpy(stpcpy(end, length ? "/" : strchr(file, '/') ? "" : "./"), file);
      if (access(found, X_OK) == 0) return 1;
    }
    if (!*(folder += length)) return 0;
  }
}

struct start {
  __typeof__(execve)* exec;  // or else spawn
  __typeof__(posix_spawn)* spawn;
  pid_t* pid;
  const posix_spawn_file_actions_t* actions;
  const posix_spawnattr_t* attributes;
  int search, compiler;
};

// The shim and its compiler run without this library. Any other program gets it back, should its
// parent have cleared the environment.
static int launch(struct start how, const char* path, char* const* argv, char* const* envp) {
  char found[PATH_MAX];
  int divert = (how.compiler || named(path, compilers)) && find(path, how.search, found);
  if (!divert && escapes(path, argv)) return how.exec ? (errno = EPERM, -1) : EPERM;

  char *words[shim_words + count(argv) + 2], *variables[count(envp) + 2];
  const char* others = "";
  size_t n = 0;
  for (size_t i = 0, all = count(envp); i < all; ++i) {
    if (strncmp(envp[i], preload, preload_length))
      variables[n++] = envp[i];
    else
      others = envp[i] + preload_length;
  }
  char list[sizeof preload + strlen(others) + sizeof HOOK + 1];
  char* end = stpcpy(list, preload);
  for (size_t length; *(others += strspn(others, ": ")); others += length) {
    length = strcspn(others, ": ");
    if (length != sizeof HOOK - 1 || strncmp(others, HOOK, length))
      end = stpcpy(mempcpy(end, others, length), ":");
  }
  if (!divert) end = stpcpy(end, HOOK ":");
  if (end > list + preload_length) end[-1] = 0, variables[n++] = list;
  variables[n] = NULL;

  if (divert) {
    memcpy(words, shim, sizeof shim);
    n = shim_words;
    words[n++] = found;
    for (size_t i = 1, all = count(argv); i < all; ++i) words[n++] = argv[i];
    words[n] = NULL;
    path = shim[0], argv = words;
  }
  return how.exec ? how.exec(path, argv, variables)
                  : how.spawn(how.pid, path, how.actions, how.attributes, argv, variables);
}

static void find_next(void) {
  if (!next_execve) next_execve = dlsym(RTLD_NEXT, "execve");
  if (!next_execvpe) next_execvpe = dlsym(RTLD_NEXT, "execvpe");
}

int execve(const char* path, char* const argv[], char* const envp[]) {
  find_next();
  return launch((struct start){.exec = next_execve}, path, argv, envp);
}

int execvpe(const char* file, char* const argv[], char* const envp[]) {
  find_next();
  return launch((struct start){.exec = next_execvpe, .search = 1}, file, argv, envp);
}

int execv(const char* path, char* const argv[]) { return execve(path, argv, environ); }
int execvp(const char* file, char* const argv[]) { return execvpe(file, argv, environ); }

#define SPAWN(name, search)                                                                  \
  int name(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,          \
           const posix_spawnattr_t* attributes, char* const argv[], char* const envp[]) {    \
    struct start how = {NULL, dlsym(RTLD_NEXT, #name), pid, actions, attributes, search, 0}; \
    return launch(how, path, argv, envp);                                                    \
  }
SPAWN(posix_spawn, 0)
SPAWN(posix_spawnp, 1)

// Also catches a compiler behind a link of another name, or whose parent is linked statically.
__attribute__((constructor)) static void begin(int argc, char** argv, char** envp) {
  char self[PATH_MAX] = {0};
  find_next();
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || argc < 1) return;
  in_builder = named(self, builders);
  if (named(self, compilers))
    launch((struct start){.exec = next_execve, .compiler = 1}, (const char*)getauxval(AT_EXECFN),
           argv, envp);
}

static void redate(const char* path, mode_t mode, struct timespec* modified) {
  if (in_builder && S_ISREG(mode) &&
      (modified->tv_sec < time(NULL) - AGED_SECONDS || named(path, sources))) {
    int64_t nanoseconds = ask('T', path);
    if (nanoseconds)
      *modified = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
  }
}

// Programs that were built with a glibc before 2.33 call the __xstat pair. The names are given as
// labels, because the headers of such a glibc define stat inline.
#define STAT(name, parameters, arguments)                         \
  int hooked_##name parameters __asm__(#name);                    \
  int hooked_##name parameters {                                  \
    static int(*next) parameters;                                 \
    if (!next) next = dlsym(RTLD_NEXT, #name);                    \
    int status = next arguments;                                  \
    if (status == 0) redate(path, info->st_mode, &info->st_mtim); \
    return status;                                                \
  }
STAT(stat, (const char* path, struct stat* info), (path, info))
STAT(stat64, (const char* path, struct stat64* info), (path, info))
STAT(__xstat, (int version, const char* path, struct stat* info), (version, path, info))
STAT(__xstat64, (int version, const char* path, struct stat64* info), (version, path, info))
