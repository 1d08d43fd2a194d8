// Compiled once per instruction set. Everything included here has internal linkage, and only the
// table is visible outside.
#include "simd/kernels.hpp"

#include "simd/bin_kernels.hpp"
#include "simd/dense_kernels.hpp"
#include "simd/exact_kernels.hpp"
#include "simd/grid_kernels.hpp"
#include "simd/order_kernels.hpp"
#include "simd/sparse_kernels.hpp"
#include "simd/split_kernels.hpp"
#include "simd/tree_kernels.hpp"

namespace brisk::simd::BRISK_LEVEL {

extern const SvmKernels svm_table;
extern const MarginKernels margins_table;
extern const SgdKernels sgd_table;
extern const BayesKernels bayes_table;
extern const LaneKernels lanes_table;
extern const DensityKernels density_table;
extern const LinkageKernels linkage_table;
extern const MixtureKernels mixture_table;
extern const ManifoldKernels manifold_table;
extern const DonorKernels donors_table;
extern const ShapKernels shap_table;
extern const KMeansKernels kmeans_table;
extern const LinearKernels linear_table;
extern const PairKernels pair_table;
extern const NetworkKernels network_table;

extern const Kernels table;
constinit const Kernels table = {
    .name = BRISK_LEVEL_NAME,
    .largest_magnitude = largest_magnitude,
    .sorted_places = sorted_places,
    .add_moments = add_moments,
    .gather_rows = gather_rows,
    .scatter_rows = scatter_rows,
    .exact = kExactKernels,
    .grid = kGridKernels,
    .dense32 = kDenseKernels<float>,
    .dense64 = kDenseKernels<double>,
    .crown32 = kCrownKernel<std::uint32_t>,
    .crown64 = kCrownKernel<std::uint64_t>,
    .splits = kSplitKernels,
    .bins = kBinKernels,
    .svm = &svm_table,
    .margins = &margins_table,
    .sgd = &sgd_table,
    .bayes = &bayes_table,
    .lanes = &lanes_table,
    .density = &density_table,
    .linkage = &linkage_table,
    .mixture = &mixture_table,
    .manifold = &manifold_table,
    .donors = &donors_table,
    .shap = &shap_table,
    .kmeans = &kmeans_table,
    .linear = &linear_table,
    .pairs = &pair_table,
    .network = &network_table,
};

}  // namespace brisk::simd::BRISK_LEVEL
