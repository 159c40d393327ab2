#include "runtime/fork.hpp"

#include <atomic>

#ifndef _WIN32
#include <pthread.h>
#endif

#if defined(__linux__) && defined(_OPENMP)
#include <link.h>
#include <omp.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#endif

namespace bestlin {
namespace {

#if defined(__linux__) && defined(_OPENMP)
// The kernel marks a process that was forked and has not called exec since.
bool was_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::ifstream file("/proc/self/stat");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  std::istringstream fields(text.substr(text.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  unsigned flags = 0;
  return fields >> flags && (flags & kForkedWithoutExec) != 0;
}

bool maps(const dl_phdr_info& library, ElfW(Addr) address) {
  for (int i = 0; i < library.dlpi_phnum; ++i) {
    if (address - library.dlpi_addr - library.dlpi_phdr[i].p_vaddr < library.dlpi_phdr[i].p_memsz)
      return true;
  }
  return false;
}

// Libraries are listed in the order of loading. A runtime that came before this one may have had threads.
// It is known by its address, since a wheel renames its copy, and may then share it with another wheel.
bool runtime_came_first() {
  const auto visit = [](dl_phdr_info* library, std::size_t, void*) {
    if (maps(*library, reinterpret_cast<ElfW(Addr)>(&was_forked))) return -1;
    return maps(*library, reinterpret_cast<ElfW(Addr)>(&omp_get_max_threads)) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, nullptr) > 0;
}

// The fork may have come before this library was loaded.
std::atomic<bool> forked{runtime_came_first() && was_forked()};
#else
std::atomic<bool> forked{false};
#endif

#ifndef _WIN32
[[maybe_unused]] const int fork_guard = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif

}  // namespace

bool threads_may_be_lost() { return forked; }

}  // namespace bestlin
