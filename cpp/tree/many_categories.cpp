#include "tree/many_categories.hpp"

#include <array>

namespace brisk::tree {
namespace {

// The resemblance within categories must exceed chance by so many standard errors. Every node of
// every tree tests it: at 2, identifiers cost extra trees up to 5% in log loss.
constexpr double kLeastEvidence = 3;
// Keeps the mean of a category without rows defined, in units of a row's mass.
constexpr double kLeastPrior = 1e-3;

}  // namespace

// Centres the amounts, sums them by category, and returns the variance of the targets.
double CategoryCuts::read_rows(const Criterion& criterion, Index ordering, Keys keys, Index rows) {
  Mass *masses = masses_.ensure(rows), *amounts = amounts_.ensure(rows);
  criterion.ordering_rows(ordering, masses, amounts);
  Mass mass = 0, amount = 0;
  for (Index i = 0; i < rows; ++i) mass += masses[i], amount += amounts[i];
  const double mean = static_cast<double>(amount) / mass;
  Row* centred = rows_.ensure(rows);
  categories_.assign(keys.high + Index{1}, {});
  double squares = 0;
  for (Index i = 0; i < rows; ++i) {
    const Row row = centred[i] = {static_cast<double>(masses[i]), amounts[i] - mean * masses[i]};
    Category& category = categories_[keys.of_row[i]];
    const double mass_square = row.mass * row.mass, amount_square = row.amount * row.amount;
    category.mass += row.mass;
    category.amount += row.amount;
    category.mass_squares += mass_square;
    category.mass_fourths += mass_square * mass_square;
    category.amount_squares += amount_square;
    category.amount_fourths += amount_square * amount_square;
    squares += amount_square / row.mass;
  }
  return squares / mass;
}

// The mass at the node's mean that each category's mean is shrunk by: the variance within
// categories over that between them, which is the covariance of two rows of one. 0 if that may be
// chance.
double CategoryCuts::prior_mass(double variance) const {
  double products = 0, pairs = 0, noise = 0, scatter = 0, mass = 0, mass_squares = 0;
  for (const Category& each : categories_) {
    const double per_mass = 1 / each.mass;
    products += (each.amount * each.amount - each.amount_squares) * per_mass;
    pairs += (each.mass * each.mass - each.mass_squares) * per_mass;
    noise += (each.mass_squares * each.mass_squares - each.mass_fourths) * per_mass * per_mass;
    scatter +=
        (each.amount_squares * each.amount_squares - each.amount_fourths) * per_mass * per_mass;
    mass += each.mass, mass_squares += each.mass_squares;
  }
  // The products of a rare class are skewed, so that one coincidence would pass for evidence. A
  // third of their own scatter in the variance corrects for that, as it does for a Poisson count.
  const double error = std::sqrt(2 * (2 * variance * variance * noise + scatter) / 3);
  if (!(pairs > 0 && noise > 0 && products > kLeastEvidence * error)) return 0;
  return std::max(variance * pairs / products - 1, kLeastPrior) * mass_squares / mass;
}

void CategoryCuts::list_options(Keys keys, Index rows, double prior) {
  double low = HUGE_VAL, high = -HUGE_VAL;
  for (const Category& each : categories_) {
    const double mean = each.amount / (each.mass + prior);
    low = std::min(low, mean), high = std::max(high, mean);
  }
  if (!(low < high)) return;
  const auto bin_for = [=, scale = kBins / (high - low)](double amount, double mass) {
    return static_cast<Key>(std::clamp((amount / (mass + prior) - low) * scale, 0.0, kBins - 1.0));
  };
  const auto add = [](Row& sum, Row more) { sum.mass += more.mass, sum.amount += more.amount; };
  std::array<Row, kBins> fitted{};
  std::array<double, kBins> held_out{};
  for (Category& each : categories_) {
    add(fitted[each.bin = bin_for(each.amount, each.mass)], {each.mass, each.amount});
  }
  for (Index i = 0; i < rows; ++i) {
    const Category& own = categories_[keys.of_row[i]];
    const Row row = rows_[i];
    held_out[bin_for(own.amount - row.amount, own.mass - row.mass)] += row.amount;
  }

  // The centred amounts sum to zero, so the right side's are minus the left's.
  double mass = 0;
  for (const Row& bin : fitted) mass += bin.mass;
  Row left{};
  double held_amount = 0;
  Key first_alike = 0;  // of the cuts that divide the categories as this one does
  for (Key bin = 0; bin + 1 < kBins; ++bin) {
    add(left, fitted[bin]);
    held_amount += held_out[bin];
    if (fitted[bin].mass > 0) first_alike = bin;
    if (!(left.mass < mass)) break;
    // A gain in squared error is the sum of each row's amount times the step that it is given.
    const double step = left.amount / left.mass + left.amount / (mass - left.mass);
    const double gain = held_amount * step;
    if (!(gain > 0)) continue;
    const Option option{first_alike, gain, std::min(1.0, held_amount / left.amount)};
    if (options_.empty() || options_.back().last_left != first_alike) {
      options_.push_back(option);
    } else if (gain > options_.back().held_out_gain) {
      options_.back() = option;
    }
  }
}

std::span<const CategoryCuts::Option> CategoryCuts::find(const Criterion& criterion, Index ordering,
                                                         Keys keys, Index rows) {
  options_.clear();
  const double prior = prior_mass(read_rows(criterion, ordering, keys, rows));
  if (prior > 0) list_options(keys, rows, prior);
  std::ranges::sort(options_, {}, [](const Option& option) {
    return std::pair(-option.held_out_gain, option.last_left);
  });
  return options_;
}

}  // namespace brisk::tree
