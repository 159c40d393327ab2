// Chooses the kernels at run time.
#include <atomic>
#include <cstdlib>
#include <stdexcept>

#include "bestlin/simd.hpp"
#include "kernels/kernels.hpp"

namespace bestlin {
namespace {

std::vector<const kernels::Table*> supported_tables() {
  std::vector<const kernels::Table*> tables;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    tables.push_back(&kernels::kAvx512);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) tables.push_back(&kernels::kAvx2);
#endif
  tables.push_back(&kernels::kBaseline);
  return tables;
}

const kernels::Table* table_named(const std::string& level) {
  std::string names;
  for (const kernels::Table* table : supported_tables()) {
    if (level == table->name) return table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("The SIMD level '" + level + "' is not one that this CPU has; choose from " +
                              names + ", or unset BESTLIN_SIMD.");
}

std::atomic<const kernels::Table*> chosen{nullptr};

}  // namespace

const kernels::Table& kernels::active() {
  if (chosen.load() == nullptr) {
    const char* forced = std::getenv("BESTLIN_SIMD");
    chosen = forced != nullptr && *forced != '\0' ? table_named(forced) : supported_tables().front();
  }
  return *chosen.load();
}

const kernels::ByteTable& kernels::active_for_bytes() {
  const Table& table = active();
#if defined(__x86_64__)
  if (&table == &kAvx512 && __builtin_cpu_supports("avx512vnni")) return kAvx512Vnni;
#endif
  return table.bytes;
}

std::vector<std::string> simd_levels() {
  std::vector<std::string> names;
  for (const kernels::Table* table : supported_tables()) names.emplace_back(table->name);
  return names;
}

std::string simd_level() { return kernels::active().name; }

void set_simd_level(const std::string& level) { chosen = table_named(level); }

}  // namespace bestlin
