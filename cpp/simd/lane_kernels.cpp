// Eight ranks fill 32 bytes, so wider instruction sets use their narrower vectors here.
#if BRISK_VECTOR_BYTES > 32
#undef BRISK_VECTOR_BYTES
#define BRISK_VECTOR_BYTES 32
#endif

#include "simd/lanes/bounds.hpp"
#include "simd/lanes/cuts.hpp"
#include "simd/lanes/values.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const LaneKernels lanes_table;
constinit const LaneKernels lanes_table = {
    .gather = gather,
    .add_pairs_below = add_pairs_below,
    .add_classes_below = add_classes_below,
    .try_values_by_squares = try_values_by_squares,
    .try_values_by_classes = try_values_by_classes,
    .sort = sort,
    .cut_by_entropy = cut_by_entropy,
    .cut_by_gini = cut_by_gini,
    .cut_by_squares = cut_by_squares,
    .count_classes = count_classes,
    .count_pairs = count_pairs,
    .bound_entropy = bound_entropy,
    .bound_gini = bound_gini,
};

}  // namespace brisk::simd::BRISK_LEVEL
