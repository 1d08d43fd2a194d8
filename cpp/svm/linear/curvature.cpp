#include "svm/linear/curvature.hpp"

#include "linear/design.hpp"

namespace brisk::margins {
namespace {

// A diagonal entry that subtraction has brought below this share of its peak has lost too much.
constexpr double kLeastRemainder = 1e-2;

// Calls add(block, sums) for blocks of the picked rows, and adds up the sums.
template <class Add>
void sum_blocks(Job& job, const Samples& samples, Picks picks, double* out, Add add) {
  const linear::Parts parts(std::ssize(picks), 2 * samples.row_cycles(), samples.width);
  const Index block = samples.block_rows();
  linear::add_up(job, parts, {out, 1, samples.width}, [&](Index part, Matrix<double> sums) {
    for (Index at = parts.begin(part); at < parts.end(part); at += block) {
      job.checkpoint();
      add(picks.subspan(at, std::min(block, parts.end(part) - at)), sums.data);
    }
    return 0.0;
  });
}

}  // namespace

void Curvature::bend_at(const std::uint8_t* is_bent, double stiffness) {
  is_bent_ = is_bent, stiffness_ = stiffness;
  Index *rows = rows_.ensure(samples_.rows), count = 0;
  for (Index i = 0, end = samples_.rows; i < end; ++i) rows[count] = i, count += is_bent[i];
  count_ = count;
}

double Curvature::total_cost() const {
  double total = 0;
  for (Index i = 0; i < samples_.rows; ++i) total += bands_[i].cost;
  return total;
}

void Curvature::multiply(const double* vector, double* out) const {
  sum_blocks(job_, samples_, rows(), out, [&](Picks block, double* sums) {
    double factors[kBlockRows];
    samples_.multiply(block, vector, factors);
    for (Index at = 0; at < std::ssize(block); ++at) factors[at] *= weight(block[at]);
    samples_.combine(block, factors, sums);
  });
}

void Curvature::write_diagonal(double* out) const {
  sum_blocks(job_, samples_, rows(), out, [&](Picks block, double* sums) {
    for (const Index i : block) {
      const double factor = weight(i);
      samples_.each_entry(i, [&](Index j, double value) { sums[j] += factor * value * value; });
      sums[samples_.cols] += factor;
    }
  });
}

void Curvature::form(double negligible) {
  stride_ = simd::padded<double>(samples_.width);
  if (matrix_.empty() || !update(negligible)) {
    sum_products(rows(), matrix_);
    peaks_.assign(samples_.width, 0);
  }
  for (Index j = 0; j < samples_.width; ++j) {
    peaks_[j] = std::max(peaks_[j], matrix_[j * stride_ + j]);
  }
  is_in_matrix_.assign(is_bent_, is_bent_ + samples_.rows);
}

// Adds the rows that have come and subtracts those that have gone, if that is quicker and sound.
bool Curvature::update(double negligible) {
  std::vector<Index> changed[2];
  for (Index i = 0; i < samples_.rows; ++i) {
    if (is_bent_[i] != is_in_matrix_[i]) changed[is_bent_[i]].push_back(i);
  }
  if (std::ssize(changed[0]) + std::ssize(changed[1]) >= count_) return false;
  std::vector<double> products;
  for (const bool has_come : {true, false}) {
    if (changed[has_come].empty()) continue;
    sum_products(changed[has_come], products);
    const double sign = has_come ? 1 : -1;
    for (std::size_t at = 0; at < matrix_.size(); ++at) matrix_[at] += sign * products[at];
  }
  for (Index j = 0; j < samples_.width; ++j) {
    if (at(j, j) + negligible < kLeastRemainder * stiffness_ * peaks_[j]) return false;
  }
  return true;
}

void Curvature::sum_products(Picks picks, std::vector<double>& out) const {
  out.resize(samples_.width * stride_);
  const linear::Parts parts(std::ssize(picks), samples_.product_cycles(), std::ssize(out));
  const Matrix<double> total{out.data(), samples_.width, stride_};
  linear::add_up(job_, parts, total, [&](Index part, Matrix<double> sums) {
    const Picks own = picks.subspan(parts.begin(part), parts.end(part) - parts.begin(part));
    std::vector<double> roots;
    for (const Index i : own) roots.push_back(std::sqrt(bands_[i].cost));
    if (!own.empty()) samples_.add_products(job_, own, roots.data(), sums);
    return 0.0;
  });
}

}  // namespace brisk::margins
