#include "simd/dispatch.hpp"

#include <stdexcept>

#include "runtime/system.hpp"

namespace brisk::simd {

namespace baseline {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}
namespace avx512 {
extern const Kernels table;
}
namespace avx512_vnni {
extern const Kernels table;
}

namespace {

std::vector<const Kernels*> available_tables() {
  std::vector<const Kernels*> tables = {&baseline::table};
#if defined(__x86_64__)
  const system::VectorUnits units = system::vector_units();
  if (units.avx2) tables.push_back(&avx2::table);
#if defined(BRISK_AVX512_EMULATE)
  if (units.avx2) tables.push_back(&avx512::table);
#elif defined(BRISK_AVX512_ON)
  if (units.avx512) tables.push_back(&avx512::table);
  if (units.avx512_vnni) tables.push_back(&avx512_vnni::table);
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

}  // namespace brisk::simd
