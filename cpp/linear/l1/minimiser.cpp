#include "linear/l1/minimiser.hpp"

#include "linear/l1/vectors.hpp"

namespace brisk::linear::l1 {
namespace {

// These bound the effort between two looks at all the pulls.
constexpr Index kMostCycles = 10, kMostShortSweeps = 8, kMostGradientSteps = 40;
// Solving for a support is in vain while a sweep changes more than one sign in so many.
constexpr Index kSettledSigns = 32;
// Renewing the factor may cost so many sweeps, and this share of what iterating has cost so far.
constexpr double kSweepsPerFactor = 20, kShareForFactor = 0.5;
// Its memory is the square of this.
constexpr Index kLargestFactor = 2000;
// For each variable, this share is added to the diagonal. It turns a redundant direction into a
// long step, which ends at a zero.
constexpr double kDamping = 1e-13;

int sign(double value) { return (value > 0) - (value < 0); }

}  // namespace

void Minimiser::spend(double cycles) {
  if ((unchecked_ += cycles) < tuning::kCyclesPerCheckpoint) return;
  unchecked_ = 0;
  job_.checkpoint();
}

void Minimiser::set(Index j, double value) {
  quadratic_.move(j, value - w_[j]);
  w_[j] = value;
}

// In a fixed order, columns that share a factor would take far more sweeps.
Minimiser::Sweep Minimiser::sweep(std::vector<Index>& order) {
  random_.shuffle(order.data(), std::ssize(order));
  Sweep found;
  for (const Index j : order) {
    const double old = w_[j], square = quadratic_.square(j), bend = square + penalty_.l2[j];
    const double cycles = quadratic_.cycles(j);
    spend(cycles);
    if (!(bend > 0)) continue;
    const double pull = quadratic_.pull(j) + square * old, excess = penalty_.excess(j, pull);
    const double best = excess > 0 ? std::copysign(excess, pull) / bend : 0;
    if (best == old) continue;
    set(j, best);
    credit_ += kShareForFactor * cycles;
    found.violation = std::max(found.violation, std::abs(best - old) * bend);
    found.new_signs += sign(best) != sign(old) && penalty_.has_kink(j);
  }
  return found;
}

void Minimiser::find_support(Picks working) {
  support_.clear(), support_cycles_ = 0;
  for (const Index j : working) {
    if (w_[j] == 0 || !(curvature(j) > 0)) continue;
    support_.push_back(j), support_cycles_ += quadratic_.cycles(j);
  }
}

bool Minimiser::run(Picks working, double goal) {
  std::vector<Index> order(working.begin(), working.end());
  bool is_exact = false;
  for (Index cycle = 0; cycle < kMostCycles; ++cycle) {
    Sweep last = sweep(order);
    const bool is_settled = last.violation <= goal;
    if (is_settled && is_exact && last.new_signs == 0) return true;
    find_support(working);
    const auto is_astir = [&] {
      return last.violation > goal && (last.new_signs - 2) * kSettledSigns > std::ssize(support_);
    };
    for (Index extra = 0; extra < kMostShortSweeps && is_astir(); ++extra) {
      last = sweep(support_);
      find_support(working);
    }
    if ((is_exact = afford_factor(last.violation > goal))) {
      update_factor();
      step_by_factor();
    } else if (is_settled) {
      return true;
    } else if (last.violation > goal) {
      step_by_gradients(goal);
    }
    if (is_settled && cycle + 1 == kMostCycles) return true;
  }
  return false;
}

bool Minimiser::afford_factor(bool is_needed) {
  const Index size = std::ssize(support_);
  if (size > kLargestFactor) return false;
  std::vector<Index> kept;
  std::ranges::copy_if(members_, std::back_inserter(kept), [&](Index j) { return w_[j] != 0; });
  std::ranges::sort(kept);
  entering_.clear();
  std::ranges::set_difference(support_, kept, std::back_inserter(entering_));

  const auto of_appending = [&](Index count) {
    const double side = size - count / 2.0, share = side / std::max<Index>(size, 1);
    return count *
           (side * (10 + side / 5) + share * quadratic_.column_cycles(size, support_cycles_));
  };
  const double old_size = std::ssize(members_), n_leaving = old_size - std::ssize(kept);
  const double of_update =
      of_appending(std::ssize(entering_)) + n_leaving * old_size * old_size / 3;
  const double cost = std::min(of_update, of_appending(size)) + size * (50 + size / 2.0);
  const double allowance = is_needed * kSweepsPerFactor * support_cycles_;
  if (cost > credit_ + allowance) return false;
  credit_ -= std::max(cost - allowance, 0.0);
  if (of_update > of_appending(size)) factor_.clear(), members_.clear(), entering_ = support_;
  return true;
}

void Minimiser::update_factor() {
  for (Index place = factor_.size() - 1; place >= 0; --place) {
    if (w_[members_[place]] != 0) continue;
    factor_.remove(place), members_.erase(members_.begin() + place);
    spend(factor_.size() * factor_.size());
  }
  // The smallest are the likeliest to leave, which costs least at the end.
  std::ranges::stable_sort(entering_, {}, [&](Index j) { return -std::abs(w_[j]); });
  std::vector<double> products(support_.size());
  const double one = 1;
  for (const Index j : entering_) {
    quadratic_.times(job_, {&j, 1}, &one, members_, products.data());
    const double damping = kDamping * std::ssize(support_) * curvature(j);
    if (factor_.append(products.data(), curvature(j) + damping, damping / 2)) members_.push_back(j);
    spend(support_cycles_ + factor_.size() * factor_.size());
  }
}

// Newton's steps, each as far as signs last.
void Minimiser::step_by_factor() {
  std::vector<double> pulls, values, step;
  for (const Index j : members_) {
    values.push_back(w_[j]), pulls.push_back(penalty_.net_pull(j, quadratic_.pull(j), w_[j]));
    spend(quadratic_.cycles(j));
  }
  while (!members_.empty()) {
    const Index size = factor_.size();
    factor_.solve((step = pulls).data());
    if (!std::isfinite(inner(step.data(), pulls.data(), size))) break;
    Index first = -1;
    double reach = 1;
    for (Index at = 0; at < size; ++at) {
      const double end = (values[at] + reach * step[at]) * sign(w_[members_[at]]);
      if (end >= 0 || !penalty_.has_kink(members_[at])) continue;
      first = at, reach = std::clamp(-values[at] / step[at], 0.0, reach);
    }
    for (Index at = 0; at < size; ++at) values[at] += reach * step[at], pulls[at] *= 1 - reach;
    if (first < 0) break;
    set(members_[first], 0);
    factor_.remove(first), members_.erase(members_.begin() + first);
    values.erase(values.begin() + first), pulls.erase(pulls.begin() + first);
    spend(size * size);
  }
  for (Index at = 0; at < factor_.size(); ++at) {
    const Index j = members_[at];
    set(j, sign(values[at]) == sign(w_[j]) || !penalty_.has_kink(j) ? values[at] : 0);
    spend(quadratic_.cycles(j));
  }
}

// The steps take the signs as fixed. They go on past zeros while that seems to gain more than it
// will cost to put those coefficients back at zero.
void Minimiser::step_by_gradients(double goal) {
  const Index size = std::ssize(support_);
  std::vector<double> values(size), pulls(size), evening(size), direction(size), product(size);
  for (Index at = 0; at < size; ++at) {
    const Index j = support_[at];
    values[at] = w_[j], evening[at] = 1 / curvature(j);
    pulls[at] = penalty_.net_pull(j, quadratic_.pull(j), w_[j]);
    spend(quadratic_.cycles(j));
  }
  const auto has_crossed = [&](Index at, double value) {
    return value * sign(w_[support_[at]]) < 0 && penalty_.has_kink(support_[at]);
  };
  std::vector<double> safe;  // where the steps first meet a zero
  double previous = INFINITY, gain_beyond = 0, guessed_cost = 0;
  for (Index count = 0; count < kMostGradientSteps; ++count) {
    double squares = 0, largest = 0;
    for (Index at = 0; at < size; ++at) {
      squares += pulls[at] * pulls[at] * evening[at];
      largest = std::max(largest, std::abs(pulls[at]));
    }
    if (largest <= goal / 2) break;
    for (Index at = 0; at < size; ++at) {
      direction[at] = pulls[at] * evening[at] + squares / previous * direction[at];
    }
    quadratic_.times(job_, support_, direction.data(), support_, product.data());
    spend(support_cycles_), credit_ += kShareForFactor * support_cycles_;
    for (Index at = 0; at < size; ++at) product[at] += penalty_.l2[support_[at]] * direction[at];
    const double length = squares / inner(direction.data(), product.data(), size);
    if (!(length > 0 && std::isfinite(length))) break;

    double reach = length, cost = 0;
    for (Index at = 0; at < size; ++at) {
      const double end = values[at] + length * direction[at];
      if (!has_crossed(at, end)) continue;
      cost += end * (pulls[at] - length * product[at] + end / evening[at] / 2);
      reach = std::min(reach, -values[at] / direction[at]);
    }
    double gain = length * squares / 2;
    if (safe.empty() && reach < length) {
      add_scaled(reach, direction.data(), size, (safe = values).data());
      gain *= (1 - reach / length) * (1 - reach / length);
    }
    if (!safe.empty() && cost - guessed_cost > gain) break;
    add_scaled(length, direction.data(), size, values.data());
    add_scaled(-length, product.data(), size, pulls.data());
    previous = squares, guessed_cost = cost, gain_beyond += safe.empty() ? 0 : gain;
  }

  std::vector<Index> crossed;
  double cost = 0;
  for (Index at = 0; at < size; ++at) {
    if (!has_crossed(at, values[at])) continue;
    direction[crossed.size()] = values[at], cost += values[at] * pulls[at];
    crossed.push_back(support_[at]);
  }
  if (!crossed.empty()) quadratic_.times(job_, crossed, direction.data(), crossed, product.data());
  for (Index at = 0; at < std::ssize(crossed); ++at) {
    cost += direction[at] * (product[at] + penalty_.l2[crossed[at]] * direction[at]) / 2;
  }
  if (!safe.empty() && !(cost < gain_beyond)) values = safe;
  for (Index at = 0; at < size; ++at) {
    set(support_[at], has_crossed(at, values[at]) ? 0 : values[at]);
    spend(quadratic_.cycles(support_[at]));
  }
}

}  // namespace brisk::linear::l1
