#include "simd/dispatch.hpp"

#include <stdexcept>

#include "simd/tables/network.hpp"

namespace brisk::simd {

namespace baseline {
extern const Kernels table;
extern const NetworkKernels network_table;
}  // namespace baseline
namespace avx2 {
extern const Kernels table;
extern const NetworkKernels network_table;
}  // namespace avx2
namespace avx512 {
extern const Kernels table;
extern const NetworkKernels network_table;
}  // namespace avx512
namespace avx512_vnni {
extern const Kernels table;
extern const NetworkKernels network_table;
}  // namespace avx512_vnni

namespace {

std::vector<const Kernels*> available_tables() {
  std::vector<const Kernels*> tables = {&baseline::table};
#if defined(__x86_64__)
  // These built-ins also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return tables;
  tables.push_back(&avx2::table);
#ifndef BRISK_EMULATE_AVX512
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
    return tables;
  }
#endif
  tables.push_back(&avx512::table);
#ifndef BRISK_EMULATE_AVX512
  if (__builtin_cpu_supports("avx512vnni")) tables.push_back(&avx512_vnni::table);
#endif
#endif
  return tables;
}

const Kernels* selected = available_tables().back();

}  // namespace

std::vector<std::string> available_levels() {
  std::vector<std::string> names;
  for (const Kernels* table : available_tables()) names.emplace_back(table->name);
  return names;
}

void select_level(const std::string& name) {
  std::string choices;
  for (const Kernels* table : available_tables()) {
    if (name == table->name) {
      selected = table;
      return;
    }
    choices += (choices.empty() ? "" : ", ") + std::string(table->name);
  }
  const bool is_known = name == "avx2" || name == "avx512" || name == "avx512_vnni";
  throw std::invalid_argument((is_known ? "this CPU lacks " + name : "there is no such level") +
                              "; choose from " + choices);
}

const Kernels& kernels() { return *selected; }

const NetworkKernels& network_kernels() {
#if defined(__x86_64__)
  if (selected == &avx2::table) return avx2::network_table;
  if (selected != &baseline::table) return avx512::network_table;
#endif
  return baseline::network_table;
}

}  // namespace brisk::simd
