#pragma once

#include "runtime/buffer.hpp"
#include "simd/dispatch.hpp"
#include "simd/tables/mixture.hpp"

namespace brisk::mixture {

constexpr Index kBlockRows = simd::kMixtureBlockRows;

// The kernel cuts its exponentials off just below this share.
constexpr double kLeastShare = 1e-300;
// A share below this times its component's weight is left out of a fit and of a density. All of
// them together are then far below the last bit of a row's or a component's total.
constexpr double kNegligibleShare = 0x1p-66;

inline const simd::MixtureKernels& kernels() { return *simd::kernels().mixture; }

// The rows that one thread is working on, in float64, and what is known of them. Nothing of the
// size of all rows times all components is ever held.
class Block {
 public:
  Block(Index cols, Index components);

  // Takes up to kBlockRows rows, which must outlive their use.
  void load(const RealMatrix& rows);

  Index size() const { return size_; }
  const double* row(Index i) const { return rows_ + i * cols_; }
  simd::Strips strips() const { return {strips_.data(), n_strips_, cols_}; }

  // Some of the rows, as strips in the scratch space.
  simd::Strips gather(const Index* rows, Index count);

  // A value for each row: first its score in the component, and later the root of its share.
  double* of(Index component) { return values_.data() + component * kBlockRows; }
  // Room for the rows, with padded columns.
  double* scratch() { return scratch_.data(); }

  // Turns the scores into log densities, and prepares for settle().
  void exponentiate();
  const double* log_densities() const { return log_densities_; }

  // Prepares for settle() where the roots were written as they are.
  void keep_roots();

  // Finishes a component's roots. Shares below `least` become zero.
  simd::Membership settle(Index component, double least);

 private:
  void ignore_padding();

  Index cols_, components_;
  Index size_ = 0, n_strips_ = 0;
  const double* rows_ = nullptr;
  Buffer<double> widened_, strips_, values_, scratch_;
  alignas(64) double log_densities_[kBlockRows];
  alignas(64) double scales_[kBlockRows];
};

}  // namespace brisk::mixture
