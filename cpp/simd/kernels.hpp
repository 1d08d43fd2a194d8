// The table through which the algorithms reach the vector kernels.
//
// This header is compiled under several instruction sets, so it holds only plain data: an inline
// function here could be merged by the linker into a version that the CPU cannot run.
#pragma once

#include "simd/tables/bins.hpp"
#include "simd/tables/distances.hpp"
#include "simd/tables/products.hpp"
#include "simd/tables/trees.hpp"

namespace brisk::simd {

struct SparseRow {
  const std::int32_t* columns;
  const double* values;
  Index count;
};

// `gather_rows` reads and writes up to this many items past the end.
constexpr Index kSparsePadding = 8;

// `sorted_places` reads and writes up to this many items past the end.
constexpr Index kPlacesPadding = 32;

// Each of these serves one algorithm. It is declared in tables/ and compiled apart, so that a
// change to it rebuilds little else.
struct SvmKernels;
struct MarginKernels;
struct SgdKernels;
struct BayesKernels;
struct LaneKernels;
struct DensityKernels;
struct LinkageKernels;
struct MixtureKernels;
struct ManifoldKernels;
struct DonorKernels;
struct ShapKernels;
struct KMeansKernels;
struct LinearKernels;
struct PairKernels;
struct NetworkKernels;

struct Kernels {
  const char* name;
  // NaN if there is one.
  double (*largest_magnitude)(const void* values, bool is_double, Index count);
  // Where each key, from 0 to below 2^30, stands after a stable sort.
  void (*sorted_places)(const std::int32_t* keys, Index count, std::int32_t* places);
  // Adds the weighted first and second powers of row - anchor.
  void (*add_moments)(const void* row, bool is_double, const double* anchor, double weight,
                      Index cols, double* sums, double* squares);
  // out = row * matrix
  void (*gather_rows)(SparseRow row, const double* matrix, Index cols, double* out);
  // matrix += row' * factors
  void (*scatter_rows)(SparseRow row, const double* factors, Index cols, double* matrix);
  ExactKernels exact;
  GridKernels grid;
  DenseKernels<float> dense32;
  DenseKernels<double> dense64;
  CrownKernel<std::uint32_t> crown32;
  CrownKernel<std::uint64_t> crown64;
  SplitKernels splits;
  BinKernels bins;
  const SvmKernels* svm;
  const MarginKernels* margins;
  const SgdKernels* sgd;
  const BayesKernels* bayes;
  const LaneKernels* lanes;
  const DensityKernels* density;
  const LinkageKernels* linkage;
  const MixtureKernels* mixture;
  const ManifoldKernels* manifold;
  const DonorKernels* donors;
  const ShapKernels* shap;
  const KMeansKernels* kmeans;
  const LinearKernels* linear;
  const PairKernels* pairs;
  const NetworkKernels* network;
};

}  // namespace brisk::simd
