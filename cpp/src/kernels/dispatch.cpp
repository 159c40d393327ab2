// Chooses the kernels at run time.
#include <atomic>
#include <cstdlib>
#include <stdexcept>

#include "bestlin/simd.hpp"
#include "kernels/kernels.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace bestlin {
namespace {

#if defined(__x86_64__)
struct Processor {
  bool avx2 = false;
  bool avx512 = false;
  bool vnni = false;
};

// __builtin_cpu_supports would need a run-time library that clang-cl does not link.
Processor ask_processor() {
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return {};
  // The system must also save the wide registers when it switches threads.
  constexpr unsigned kYmm = 0x06, kZmm = 0xE6;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!has(saved, kYmm) || __get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return {};
  return {has(b, bit_AVX2),
          has(saved, kZmm) && has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL),
          has(c, bit_AVX512VNNI)};
}

const Processor& processor() {
  static const Processor answer = ask_processor();  // Asking is slow in a virtual machine.
  return answer;
}
#endif

std::vector<const kernels::Table*> supported_tables() {
  std::vector<const kernels::Table*> tables;
#if defined(__x86_64__)
  if (processor().avx512) tables.push_back(&kernels::kAvx512);
  if (processor().avx2) tables.push_back(&kernels::kAvx2);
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
  if (&table == &kAvx512 && processor().vnni) return kAvx512Vnni;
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
