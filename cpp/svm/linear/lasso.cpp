#include "svm/linear/lasso.hpp"

namespace brisk::margins {
namespace {

constexpr Index kMostSweeps = 200;
constexpr Index kSweepsPerSolve = 5;
// A step's solves take about as long as so many factorisations.
constexpr double kSolvesPerStep = 10;
// Solves that each end at a change of sign may follow each other for so long.
constexpr double kCyclesOfSolving = 2e7;

// Descent only nudges a coefficient whose column is mostly offset, and often the wrong way. Each
// such guess may take a solve to undo, so a sweep makes few.
constexpr Index kMostOffsetsAdmitted = 2;
constexpr double kLeastOwnShare = 1e-3;

// As a share of the pull that an error of 1 in every score would give.
constexpr double kRoundingOfPulls = 1e-15;

// One pass of descent. Returns the sum of the violations that it met.
template <class Model>
double sweep(Model& model, Lasso& lasso) {
  double violations = 0;
  Index admitted = 0;
  const double rounding =
      kRoundingOfPulls * std::sqrt(model.bend(std::ssize(lasso.coordinates) - 1));
  for (Index k = 0; k < std::ssize(lasso.coordinates); ++k) {
    Coordinate& each = lasso.coordinates[k];
    const double pull = model.pull(k), violation = each.violation(pull), bend = model.bend(k);
    if (!(violation > 0) || violation * each.price < rounding * std::sqrt(bend)) continue;
    violations += violation;
    if (each.value == 0 && model.is_mostly_offset(k) && ++admitted > kMostOffsetsAdmitted) continue;
    const double spare = pull - std::copysign(each.price, bend * each.value + pull);
    const bool is_used = bend > 0 && std::abs(bend * each.value + pull) > each.price;
    const double change = is_used ? spare / bend : -each.value;
    model.move(k, change);
    each.value += change, lasso.central_move += change * each.offset;
  }
  return violations;
}

class MatrixModel {
 public:
  MatrixModel(std::vector<double> matrix, Lasso& lasso)
      : lasso_(lasso),
        all_(lasso.coordinates),
        size_(std::ssize(all_)),
        last_(size_ - 1),
        matrix_(std::move(matrix)) {
    for (Index k = 0; k < size_; ++k) {
      for (Index m = 0; m < k; ++m) matrix_[m * size_ + k] = matrix_[k * size_ + m];
      pulls_.push_back(all_[k].centred_pull);
    }
  }

  double pull(Index k) const { return pull(column(k)); }
  double bend(Index k) const { return product(column(k), column(k)); }
  void move(Index k, double change) { move(column(k), change); }
  bool is_mostly_offset(Index k) const { return at(k, k) < kLeastOwnShare * bend(k); }

  // Goes towards the optimum for the present signs. Returns whether none had to change. One column
  // takes the offsets of all others, whose squares would drown the Hessian.
  bool solve(Job& job, double& cycles) {
    std::vector<Index> used;
    for (Index k = 0; k < size_; ++k) {
      if (all_[k].value != 0 && bend(k) > 0) used.push_back(k);
    }
    if (used.empty()) return true;
    const Index count = std::ssize(used), bearer = bearer_of_offsets(used);
    const auto price = [&](Index k) { return std::copysign(all_[k].price, all_[k].value); };
    std::vector<Mix> basis;
    std::vector<double> steps, shares;
    for (const Index k : used) {
      const bool is_borne = k != bearer && all_[k].offset != 0;
      shares.push_back(is_borne ? all_[k].offset / all_[bearer].offset : 0);
      basis.push_back(k == bearer ? column(k)
                                  : Mix{k, bearer, bearer == last_ ? 0 : -shares.back()});
      steps.push_back(pull(basis.back()) - price(k) + shares.back() * price(bearer));
    }
    cholesky_.factor(job, count, [&](Index i, Index j) { return product(basis[i], basis[j]); });
    cholesky_.solve_in_place(steps.data());
    cycles += Cholesky::cycles(count) + 1000;

    const Index place = std::ranges::find(used, bearer) - used.begin();
    std::vector<double> changes = steps;
    changes[place] -= std::inner_product(shares.begin(), shares.end(), steps.begin(), 0.0);
    double length = 1;
    Index blocking = -1;
    for (Index at = 0; at < count; ++at) {
      const double to_zero = -all_[used[at]].value / changes[at];
      if (to_zero > 0 && to_zero < length) length = to_zero, blocking = at;
    }
    for (Index at = 0; at < count; ++at) {
      double& value = all_[used[at]].value;
      value = at == blocking ? 0 : value + length * changes[at];
      move(basis[at], length * steps[at]);
    }
    lasso_.central_move += length * steps[place] * all_[bearer].offset;
    return blocking < 0;
  }

  bool is_any_zero_pulled() const {
    for (Index k = 0; k < size_; ++k) {
      if (all_[k].value == 0 && all_[k].violation(pull(k)) > 0) return true;
    }
    return false;
  }

 private:
  // One of the matrix's columns, plus a multiple of another.
  struct Mix {
    Index first, second;
    double factor;
  };

  Mix column(Index k) const { return {k, last_, k == last_ ? 0 : all_[k].offset}; }
  double at(Index k, Index m) const { return matrix_[k * size_ + m]; }
  double pull(Mix mix) const { return pulls_[mix.first] + mix.factor * pulls_[mix.second]; }

  double product(Mix a, Mix b) const {
    const auto with_b = [&](Index k) { return at(k, b.first) + b.factor * at(k, b.second); };
    return a.factor == 0 ? with_b(a.first) : with_b(a.first) + a.factor * with_b(a.second);
  }

  void move(Mix mix, double change) {
    const double *first = &matrix_[mix.first * size_], *second = &matrix_[mix.second * size_];
    for (Index m = 0; m < size_; ++m) pulls_[m] -= change * (first[m] + mix.factor * second[m]);
  }

  // The most nearly constant column.
  Index bearer_of_offsets(const std::vector<Index>& used) const {
    return std::ranges::max(used, {}, [&](Index k) {
      const double offset = std::abs(all_[k].offset);
      return k == last_ ? kInfinity : offset == 0 ? 0 : offset / std::sqrt(std::abs(at(k, k)));
    });
  }

  Lasso& lasso_;
  std::vector<Coordinate>& all_;
  const Index size_, last_;
  std::vector<double> matrix_, pulls_;
  Cholesky cholesky_;
};

struct Entry {
  Index index;
  double value;
};

// Calls visitor(place among the bent rows, entries) with each bent row's chosen columns, times the
// root of its weight. An entry's index is its coordinate's.
template <class Visitor>
void each_bent_row(Job& job, const Samples& samples, const Curvature& curvature, const Lasso& lasso,
                   bool is_centred, Visitor visitor) {
  const Index size = std::ssize(lasso.coordinates);
  std::vector<std::int32_t> places(samples.width, -1);
  for (Index k = 0; k < size; ++k) places[lasso.coordinates[k].column] = k;
  std::vector<Entry> entries(size + 1);
  for (Index at = 0; at < std::ssize(curvature.rows()); ++at) {
    if (at % 32 == 0) job.checkpoint();
    const double root = std::sqrt(curvature.weight(curvature.rows()[at]));
    Entry* end = entries.data();
    samples.each_entry(curvature.rows()[at], [&](Index j, double value) {
      if (!is_centred) value += samples.centre(j);
      *end = {places[j], root * value}, end += (places[j] >= 0) & (value != 0);
    });
    *end++ = {size - 1, root};
    visitor(at, std::span<const Entry>(entries.data(), end));
  }
}

class ColumnModel {
 public:
  ColumnModel(Job& job, const Samples& samples, const Curvature& curvature, const Lasso& lasso)
      : columns_(lasso.coordinates.size()), moves_(curvature.rows().size()) {
    const Coordinate& intercept = lasso.coordinates.back();
    for (std::size_t k = 0; k + 1 < columns_.size(); ++k) {
      const Coordinate& each = lasso.coordinates[k];
      columns_[k].pull = each.centred_pull + each.offset * intercept.centred_pull;
    }
    columns_.back().pull = intercept.centred_pull;
    each_bent_row(job, samples, curvature, lasso, false, [&](Index at, std::span<const Entry> row) {
      for (const auto [k, value] : row) {
        columns_[k].entries.push_back({at, value});
        columns_[k].bend += value * value;
      }
      sweep_cycles += 3.0 * row.size(), matrix_cycles += 1.0 * row.size() * row.size();
    });
  }

  double sweep_cycles = 1, matrix_cycles = 0;

  double bend(Index k) const { return columns_[k].bend; }
  bool is_mostly_offset(Index) const { return false; }

  double pull(Index k) const {
    const std::vector<Entry>& entries = columns_[k].entries;
    double even = 0, odd = 0;
    std::size_t at = 0;
    for (; at + 2 <= entries.size(); at += 2) {
      even += entries[at].value * moves_[entries[at].index];
      odd += entries[at + 1].value * moves_[entries[at + 1].index];
    }
    if (at < entries.size()) even += entries[at].value * moves_[entries[at].index];
    return columns_[k].pull - (even + odd);
  }

  void move(Index k, double change) {
    for (const Entry& entry : columns_[k].entries) moves_[entry.index] += change * entry.value;
  }

 private:
  struct Column {
    std::vector<Entry> entries;
    double pull = 0, bend = 0;
  };

  std::vector<Column> columns_;
  std::vector<double> moves_;
};

}  // namespace

bool solve_by_matrix(Job& job, std::vector<double> matrix, double goal, Lasso& lasso) {
  MatrixModel model(std::move(matrix), lasso);
  for (Index done = 0; done < kMostSweeps; ++done) {
    job.checkpoint();
    if (sweep(model, lasso) <= goal && done >= kSweepsPerSolve) return true;
    if ((done + 1) % kSweepsPerSolve != 0) continue;
    bool is_level = false;
    for (double cycles = 0; !is_level && cycles < kCyclesOfSolving;)
      is_level = model.solve(job, cycles);
    if (is_level && !model.is_any_zero_pulled()) return true;
  }
  return false;
}

bool solve_by_columns(Job& job, const Samples& samples, const Curvature& curvature, double goal,
                      bool may_give_up, Lasso& lasso) {
  ColumnModel model(job, samples, curvature, lasso);
  const double of_solves = kSolvesPerStep * Cholesky::cycles(lasso.coordinates.size());
  const double repaid = (model.matrix_cycles + of_solves) / model.sweep_cycles;
  for (Index done = 0; done < kMostSweeps && !(may_give_up && done > repaid); ++done) {
    job.checkpoint();
    if (sweep(model, lasso) <= goal) return true;
  }
  return false;
}

std::vector<double> matrix_of(Job& job, const Samples& samples, const Curvature& curvature,
                              const Lasso& lasso) {
  const Index size = std::ssize(lasso.coordinates);
  std::vector<double> matrix(size * size);
  each_bent_row(job, samples, curvature, lasso, true, [&](Index, std::span<const Entry> row) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      double* sums = &matrix[row[at].index * size];
      const double factor = row[at].value;
      for (const auto [k, value] : row.first(at + 1)) sums[k] += factor * value;
    }
  });
  return matrix;
}

}  // namespace brisk::margins
