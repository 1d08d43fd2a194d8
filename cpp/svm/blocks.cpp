#include "svm/blocks.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "distance/sparse/pairs.hpp"
#include "simd/product.hpp"

namespace brisk::svm {
namespace {

// A value below 2 to this power is lost in any sum with values near 1, even if it is inexact.
constexpr double kNegligibleExponent = -64;
// Sources lie anywhere, so this many are fetched together.
constexpr Index kRowsPerTask = 16;

const simd::SvmKernels& loops() { return *simd::kernels().svm; }
Index panel_cols() { return simd::kernels().dense64.panel_cols; }

template <class T>
void multiply(Matrix<const T> sources, const T* panels, Index width, T* out) {
  const simd::DenseKernels<T>& kernels = simd::dense_kernels<T>();
  const Index depth = sources.cols, cols = kernels.panel_cols, step = depth_at_once(depth);
  for (Index k = 0; k < depth; k += step) {
    kernels.multiply({sources.data + k, depth, 1, panels + k * cols, cols, depth * cols,
                      sources.rows, width, std::min(depth - k, step)},
                     k > 0, out, width);
  }
}

}  // namespace

void Sources::load(Job& job, const Kernel& kernel, const Rows& X, const double* terms, Ids ids,
                   bool is_rough) {
  X_ = X, is_rough_ = is_rough;
  ids_.assign(ids.begin(), ids.end());
  if (kernel.kind == Kernel::kPrecomputed) return;
  terms_.clear();
  least_term_ = 0;
  for (const Index id : ids) least_term_ = std::min(least_term_, terms_.emplace_back(terms[id]));
  if (X.is_sparse()) return load_sparse(kernel.scale());
  depth_ = X.cols;
  const simd::RowShift shift = kernel.shift();
  const auto copy = [&](const auto& layout, auto& buffer) {
    auto* values = buffer.ensure(size() * depth_);
    job.for_ranges(size(), kRowsPerTask, 100.0 + depth_, [&](Index begin, Index end, int) {
      for (Index i = begin; i < end; ++i) X.dense().prefetch_row(ids[i]);
      for (Index i = begin; i < end; ++i) {
        layout.shift_row(X.dense().row(ids[i]), X.is_double(), shift, values + i * depth_);
      }
    });
  };
  if (is_rough) rough_terms_.assign(terms_.begin(), terms_.end());
  is_rough ? copy(loops().rough, rough_values_) : copy(loops().exact, values_);
}

Index Sources::slot_of(std::int32_t column) const {
  const std::uint64_t mask = slots_.size() - 1;
  std::uint64_t at = (column * 0x9e3779b97f4a7c15 >> 32) & mask;
  while (slots_[at].column != column && slots_[at].column >= 0) at = (at + 1) & mask;
  return static_cast<Index>(at);
}

void Sources::load_sparse(double scale) {
  const distance::SparseRows rows = distance::float64_rows(X_.sparse());
  Index total = 0;
  for (const Index id : ids_) total += rows.row(id).count;
  slots_.assign(std::bit_ceil<std::uint64_t>(3 * std::min(total, rows.cols) + 1), {});
  double* values = values_.ensure(total + 1);
  std::int32_t* places = places_.ensure(total + 1);
  lines_.clear();
  depth_ = 0;
  for (const Index id : ids_) {
    const Entries<double> row = rows.row(id);
    lines_.push_back({places, values, row.count});
    for (Index k = 0; k < row.count; ++k) {
      Slot& slot = slots_[slot_of(row.columns[k])];
      if (slot.column < 0) slot = {row.columns[k], static_cast<std::int32_t>(depth_++)};
      *places++ = slot.place;
      *values++ = row.values[k] * scale;
    }
  }
}

void Sources::add_up(const double* weights) {
  std::vector<double> sum(depth_);
  for (Index i = 0; i < size(); ++i) {
    if (X_.is_sparse()) {
      const simd::SparseLine<double> line = lines_[i];
      for (Index k = 0; k < line.count; ++k) sum[line.places[k]] += weights[i] * line.values[k];
    } else {
      for (Index j = 0; j < depth_; ++j) sum[j] += weights[i] * values_[i * depth_ + j];
    }
  }
  std::ranges::copy(sum, values_.data());
  if (X_.is_sparse()) {
    std::iota(places_.data(), places_.data() + depth_, 0);
    lines_ = {{places_.data(), values_.data(), depth_}};
  }
  ids_.resize(1);
}

Index Targets::most(const Rows& sources) { return sources.is_sparse() ? panel_cols() : kMostCols; }

void Targets::load(const Kernel& kernel, const Sources& sources, const Rows& X, const double* terms,
                   Ids ids, bool is_transposed) {
  kernel_ = &kernel, sources_ = &sources, X_ = X, ids_ = ids, is_transposed_ = is_transposed;
  width_ = (sources.is_rough_ ? simd::padded<float> : simd::padded<double>)(std::ssize(ids));
  block_.ensure(kBlockRows * kMostCols);
  if (kernel.kind == Kernel::kPrecomputed) return;
  for (Index t = 0; t < width_; ++t)
    terms_[t] = terms[ids[std::min<Index>(t, std::ssize(ids) - 1)]];
  least_term_ = *std::min_element(terms_, terms_ + width_);
  has_plain_ = false;
  if (sources.X_.is_sparse()) return load_sparse();
  if (!sources.is_rough_) return load_dense(loops().exact, panels_);
  load_dense(loops().rough, rough_panels_);
  std::copy_n(terms_, width_, rough_terms_);
  rough_block_.ensure(kBlockRows * kMostCols);
}

template <class T>
void Targets::load_dense(const simd::RowLayout<T>& layout, Buffer<T>& panels) {
  const Index cols = simd::dense_kernels<T>().panel_cols;
  const Index count = std::ssize(ids_), padded = round_up(count, cols), depth = X_.cols;
  RealMatrix rows = X_.dense();
  if (X_.is_sparse()) {
    rows = RealMatrix::of(plain_.ensure(count * depth), count, depth);
    for (Index t = 0; t < count; ++t) X_.copy_row(ids_[t], plain_.data() + t * depth);
    has_plain_ = true;
  }
  const void* starts[kMostCols];
  for (Index t = 0; t < padded; ++t) {
    const Index real = std::min(t, count - 1);
    starts[t] = rows.row(has_plain_ ? real : ids_[real]);
  }
  panels.ensure(padded * depth);
  const simd::RowShift shift = kernel_->shift();
  for (Index t = 0; t < padded; t += cols) {
    layout.pack_panel(starts + t, rows.is_double, shift, panels.data() + t * depth);
  }
}

void Targets::load_sparse() {
  const Index cols = panel_cols(), cells = sources_->depth_ * cols;
  for (const Index at : filled_) panels_[at] = 0;
  filled_.clear();
  if (panels_.size() < cells + 1) panels_ = Buffer<double>(cells + cells / 2 + 1, 0);
  lines_.clear(), columns_.clear(), entries_.clear();
  if (!X_.is_sparse()) {
    // Reserved, since the lines point into them.
    columns_.reserve(ids_.size() * X_.cols), entries_.reserve(ids_.size() * X_.cols);
  }
  for (const Index id : ids_) {
    if (X_.is_sparse()) {
      lines_.push_back(distance::float64_rows(X_.sparse()).row(id));
      continue;
    }
    const Index first = std::ssize(columns_);
    for (std::int32_t j = 0; j < X_.cols; ++j) {
      if (const double value = X_.at(id, j)) columns_.push_back(j), entries_.push_back(value);
    }
    lines_.push_back(
        {columns_.data() + first, entries_.data() + first, std::ssize(columns_) - first});
  }
  const double scale = kernel_->scale();
  for (Index t = 0; t < std::ssize(lines_); ++t) {
    for (Index k = 0; k < lines_[t].count; ++k) {
      const Index place = sources_->slots_[sources_->slot_of(lines_[t].columns[k])].place;
      if (place >= 0) panels_[filled_.emplace_back(place * cols + t)] = lines_[t].values[k] * scale;
    }
  }
}

const double* Targets::block(Index first, Index count) {
  double* values = block_.data();
  if (kernel_->kind == Kernel::kPrecomputed) return gather(first, count), values;
  const Index depth = sources_->depth_;
  const simd::DotBlock dots{values, count, width_};
  if (sources_->is_rough_) {
    multiply<float>({sources_->rough_values_.data() + first * depth, count, depth},
                    rough_panels_.data(), width_, rough_block_.data());
    loops().raise_two_roughly(rough_block_.data(), dots, sources_->terms_.data() + first,
                              rough_terms_);
    return values;
  }
  if (sources_->X_.is_sparse()) {
    simd::kernels().dense64.multiply({nullptr, 0, 0, panels_.data(), panel_cols(), 0, count, width_,
                                      0, nullptr, sources_->lines_.data() + first},
                                     false, values, width_);
  } else {
    multiply<double>({sources_->values_.data() + first * depth, count, depth}, panels_.data(),
                     width_, values);
  }
  if (kernel_->kind == Kernel::kRadial) {
    raise(first, count);
  } else if (kernel_->kind == Kernel::kPolynomial) {
    loops().polynomial(dots, kernel_->gamma, kernel_->coef0, kernel_->degree);
  } else if (kernel_->kind == Kernel::kSigmoid) {
    loops().sigmoid(dots, kernel_->gamma, kernel_->coef0);
  }
  return values;
}

void Targets::add(Index first, Index count, const double* weights, double* sums) {
  if (sources_->is_rough_ && !kernel_->is_dear(sources_->X_)) {
    const Index depth = sources_->depth_;
    float rounded[2 * kBlockRows];
    for (Index at = first, end = first + count; at < end; at += std::ssize(rounded)) {
      const Index some = std::min<Index>(std::ssize(rounded), end - at);
      std::copy_n(weights + at, some, rounded);
      loops().add_rough_values(
          {sources_->rough_values_.data() + at * depth, sources_->rough_terms_.data() + at, rounded,
           some, rough_panels_.data(), rough_terms_, width_, depth},
          sums);
    }
    return;
  }
  const double* rows[kBlockRows];
  for (Index i = 0; i < kBlockRows; ++i) rows[i] = block_.data() + i * width_;
  for (Index at = first, end = first + count; at < end; at += kBlockRows) {
    const Index some = std::min(kBlockRows, end - at);
    block(at, some);
    loops().add_rows(rows, weights + at, some, 0, width_, sums);
  }
}

void Targets::gather(Index first, Index count) {
  X_.dense().visit([&](auto matrix) {
    const Index source_step = is_transposed_ ? 1 : matrix.cols;
    const Index target_step = is_transposed_ ? matrix.cols : 1;
    for (Index i = 0; i < count; ++i) {
      const auto* from = matrix.data + sources_->ids_[first + i] * source_step;
      double* to = block_.data() + i * width_;
      for (const Index id : ids_) *to++ = from[id * target_step];
      std::fill(to, block_.data() + (i + 1) * width_, 0);
    }
  });
}

void Targets::raise(Index first, Index count) {
  const simd::DotBlock dots{block_.data(), count, width_};
  const double* row_terms = sources_->terms_.data() + first;
  if (sources_->least_term_ + least_term_ >= kLeastSafeTerms) {
    return loops().raise_two(dots, row_terms, terms_);
  }
  static constexpr double kZeros[kMostCols] = {};
  const double rounding = (X_.cols + 8) * 0x1p-51;
  for (Index i = 0; i < count; ++i) {
    double* row = dots.values + i * width_;
    if (row_terms[i] + least_term_ >= kLeastSafeTerms) {
      loops().raise_two({row, 1, width_}, row_terms + i, terms_);
      continue;
    }
    for (Index t = 0; t < std::ssize(ids_); ++t) {
      const double terms = row_terms[i] + terms_[t];
      row[t] += terms;
      // An overflow leaves NaN, and is measured directly too.
      if (terms < kLeastSafeTerms && !(row[t] - terms * rounding < kNegligibleExponent)) {
        row[t] = direct_exponent(sources_->ids_[first + i], t);
      }
    }
    std::fill(row + ids_.size(), row + width_, 0);
    loops().raise_two({row, 1, width_}, kZeros, kZeros);
  }
}

double Targets::direct_exponent(Index source, Index target) {
  const Rows& from = sources_->X_;
  double sum = 0;
  if (from.is_sparse()) {
    distance::for_each_difference(
        distance::float64_rows(from.sparse()).row(source), lines_[target],
        [&](Index, double difference) { sum += difference * difference; });
  } else {
    if (!has_plain_) {
      double* row = plain_.ensure(std::ssize(ids_) * X_.cols);
      for (const Index id : ids_) X_.copy_row(id, row), row += X_.cols;
      has_plain_ = true;
    }
    sum = simd::kernels().exact.pair_sum({}, plain_.data() + target * X_.cols,
                                         from.dense().row(source), from.is_double(), X_.cols);
  }
  return -(sum * kernel_->gamma) * std::numbers::log2e;
}

}  // namespace brisk::svm
