#include "simd/mixture_moments.hpp"
#include "simd/mixture_scores.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const MixtureKernels mixture_table;
constinit const MixtureKernels mixture_table = {
    kStripRows, full_scores, diagonal_scores, whiten,    exponentiate,
    settle,     add_powers,  add_products,    weigh_row,
};

}  // namespace brisk::simd::BRISK_LEVEL
