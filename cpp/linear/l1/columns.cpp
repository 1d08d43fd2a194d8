#include "linear/l1/columns.hpp"

namespace brisk::linear::l1 {
namespace {

// A gather reads so many rows side by side, which fills two cache lines of each column.
constexpr Index kGatheredRows = 16;
// A product with columns is cut into at most so many tasks of at least so many values, and one with
// all the rows into strips whose sums stay in the first-level cache. These order sums.
constexpr Index kMostTasks = 16, kFewestValues = 32'768, kWidestStrip = 1536;

}  // namespace

GatheredColumns::GatheredColumns(const Design& design, const double* factors)
    : design_(design),
      factors_(factors),
      store_((cols() + 1) * rows()),
      slots_(cols() + 1, -1),
      all_rows_(rows()),
      scaled_(rows()) {
  std::iota(all_rows_.begin(), all_rows_.end(), 0);
}

void GatheredColumns::load(Job& job, Picks columns) {
  std::vector<Index> fresh;
  const auto factor = [&](Index i) { return factors_ ? factors_[i] : 1; };
  for (const Index j : columns) {
    if (slots_[j] >= 0) continue;
    slots_[j] = n_loaded_++, fresh.push_back(j);
  }
  if (fresh.empty()) return;
  // Nearly every value misses the cache.
  const double cycles = 50.0 * fresh.size();
  const Index step = round_up(items_per_task(cycles), kGatheredRows);
  job.for_ranges(rows(), step, cycles, [&](Index begin, Index end, int) {
    design_.X.visit([&](auto X) {
      for (Index first = begin; first < end; first += kGatheredRows) {
        const Index last = std::min(first + kGatheredRows, end);
        for (const Index j : fresh) {
          double* out = &store_[slots_[j] * rows()];
          if (j == cols()) {
            for (Index i = first; i < last; ++i) out[i] = factor(i);
            continue;
          }
          const double centre = design_.centre[j], scale = design_.scale[j];
          for (Index i = first; i < last; ++i) out[i] = (X.row(i)[j] - centre) * factor(i) * scale;
        }
      }
    });
  });
}

Picks GatheredColumns::slots_of(Picks columns) {
  picked_.resize(columns.size());
  std::ranges::transform(columns, picked_.begin(), [&](Index j) { return slots_[j]; });
  return picked_;
}

Index GatheredColumns::columns_per_task(Index count) const {
  return round_up(std::max(ceil_div(count, kMostTasks), ceil_div(kFewestValues, rows())), 4);
}

void GatheredColumns::combine(Job& job, Picks columns, const double* values, double* sums) {
  const Picks slots = slots_of(columns);
  const Index count = std::ssize(slots), step = columns_per_task(count);
  const Index n_others = std::max<Index>(ceil_div(count, step) - 1, 0);
  const Matrix<double> others{partial_sums_.ensure(n_others * rows()), n_others, rows()};
  job.for_ranges(count, step, 0.3 * rows(), [&](Index begin, Index end, int) {
    double* own = begin ? others.row(begin / step - 1) : sums;
    if (begin) std::fill_n(own, rows(), 0);
    combine_picked(store(), slots.subspan(begin, end - begin), values + begin, own);
  });
  for (Index part = 0; part < n_others; ++part) add_scaled(1, others.row(part), rows(), sums);
}

void GatheredColumns::multiply(Job& job, Picks columns, const double* vector, double* out) {
  const Picks slots = slots_of(columns);
  const Index count = std::ssize(slots);
  job.for_ranges(count, columns_per_task(count), 0.3 * rows(), [&](Index begin, Index end, int) {
    multiply_picked(store(), slots.subspan(begin, end - begin), vector, out + begin);
  });
}

void GatheredColumns::multiply_all(Job& job, const double* vector, double* out) {
  const RealMatrix& X = design_.X;
  for (Index i = 0; i < rows(); ++i) scaled_[i] = factors_ ? factors_[i] * vector[i] : vector[i];
  const Index n_strips = ceil_div(cols(), kWidestStrip);
  const Index width = round_up(ceil_div(cols(), n_strips), 8);
  const Index n_parts = std::clamp<Index>(
      std::min(rows() * width / (4 * kFewestValues), tuning::kMostParts / n_strips), 1, rows());
  const Matrix<double> sums{partial_sums_.ensure(n_parts * cols()), n_parts, cols()};
  job.for_each(n_parts * n_strips, 0.5 * rows() * cols(), [&](Index task, int) {
    const Index part = task / n_strips, col = std::min(task % n_strips * width, cols());
    const Index count = std::min(width, cols() - col), end = rows() * (part + 1) / n_parts;
    const char* values = static_cast<const char*>(X.data) + col * (X.is_double ? 8 : 4);
    std::fill_n(sums.row(part) + col, count, 0);
    for (Index i = rows() * part / n_parts; i < end; i += 1024) {
      job.checkpoint();
      simd::kernels().margins->combine({values, X.is_double, cols(), count, design_.centre + col,
                                        &all_rows_[i], std::min<Index>(1024, end - i)},
                                       &scaled_[i], sums.row(part) + col);
    }
  });
  for (Index part = 1; part < n_parts; ++part) add_scaled(1, sums.row(part), cols(), sums.data);
  for (Index j = 0; j < cols(); ++j) out[j] = sums.data[j] * design_.scale[j];
}

CompressedColumns::CompressedColumns(Job& job, const SparseDesign& design)
    : design_(design),
      columns_(job, as_matrix(design.scaled)),
      view_(as_rows(columns_.view())),
      all_rows_(rows()),
      ones_(rows(), 1) {
  std::iota(all_rows_.begin(), all_rows_.end(), 0);
}

void CompressedColumns::combine(Job& job, Picks columns, const double* values, double* sums) const {
  for (Index at = 0; at < std::ssize(columns); ++at) {
    if (at % 256 == 255) job.checkpoint();
    add_multiple(column(columns[at]), values[at], sums);
  }
}

void CompressedColumns::multiply(Job& job, Picks columns, const double* vector, double* out) const {
  double cycles = 0;
  for (const Index j : columns) cycles += 20 + entries(j);
  const Index count = std::ssize(columns), step = count / tuning::kMostParts + 1;
  job.for_ranges(count, step, cycles / (count + 1), [&](Index begin, Index end, int) {
    for (Index at = begin; at < end; ++at) out[at] = dot(columns[at], vector);
  });
}

void CompressedColumns::multiply_all(Job& job, const double* vector, double* out) const {
  const double cycles = cycles_per_row(view_, 1);
  job.for_ranges(cols(), items_per_task(4 * cycles), cycles, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j) out[j] = linear::dot(view_.row(j), vector);
  });
}

}  // namespace brisk::linear::l1
