#include "svm/predictor.hpp"

#include <cmath>
#include <numeric>

#include "simd/product.hpp"

namespace brisk::svm {
namespace {

constexpr Index kSourcesPerCheckpoint = 64 * Targets::kBlockRows;
// With very many classes, fewer rows are taken at once to keep their decisions within this.
constexpr Index kMostDecisions = 1 << 19;
// With fewer support vectors, checking the votes costs more than rough values save.
constexpr std::size_t kVectorsWorthRoughVotes = 200;

}  // namespace

struct Predictor::Scratch {
  Targets targets;
  std::vector<double> decisions;  // by pair, then by target
  std::vector<double> shares;     // one class's part in its pairs
  std::vector<double> row, more;
};

Predictor::Predictor(Job& job, Machine machine, Index n_columns)
    : machine_(std::move(machine)), n_columns_(n_columns) {
  const auto& [kernel, vectors, support, counts, coefficients, intercepts, sigmoids] = machine_;
  const char* damaged = "the model is damaged: its arrays do not agree";
  const Index k = n_classes(), n_support = std::ssize(support);
  Index total = 0;
  for (const Index count : counts)
    require(count >= 0 && count <= n_support, damaged), total += count;
  require(k >= 2 && n_pairs() == k * (k - 1) / 2 && total == n_support, damaged);
  require(sigmoids.empty() || std::ssize(sigmoids) == n_pairs(), damaged);
  const bool is_linear = kernel.kind == Kernel::kLinear;
  require(is_linear || std::ssize(coefficients) == (k - 1) * n_support, damaged);
  if (kernel.kind == Kernel::kPrecomputed) {
    for (const Index column : support) require(column >= 0 && column < n_columns, damaged);
    ids_ = support;
    return;
  }
  require(vectors.cols == n_columns && vectors.rows == (is_linear ? n_pairs() : n_support),
          damaged);
  require(n_columns > 0 && std::ssize(kernel.centre) == (vectors.is_sparse() ? 0 : n_columns),
          damaged);
  ids_.resize(vectors.rows);
  std::iota(ids_.begin(), ids_.end(), 0);
  terms_ = exponent_terms(job, kernel, vectors);
  allows_rough_ =
      may_be_rough(kernel, vectors, terms_) &&
      std::ranges::all_of(coefficients, [](double x) { return std::abs(x) < kLargestRoughWeight; });
}

// The pair in which a class's support vectors have this row of coefficients.
Index Predictor::pair_of(Index own, Index row) const {
  const Index low = std::min(row, own), high = std::max(row + 1, own);
  return low * (2 * n_classes() - low - 1) / 2 + high - low - 1;
}

void Predictor::prepare_rough() const {
  Job alone(1);
  rough_.load(alone, machine_.kernel, machine_.vectors, terms_.data(), ids_, true);
  errors_.assign(n_pairs(), RoughError(n_columns_));
  const double* coefficient = machine_.coefficients.data();
  for (Index row = 0; row < n_classes() - 1; ++row) {
    const double* term = terms_.data();
    for (Index own = 0; own < n_classes(); ++own) {
      RoughError& error = errors_[pair_of(own, row)];
      for (Index i = 0; i < machine_.counts[own]; ++i) error.add_source(*coefficient++, *term++);
    }
  }
}

// After conclude(): whether it would win even if every vote in doubt went against it.
bool Predictor::is_winner_certain(Scratch& scratch, double term, Index winner) const {
  const Index k = n_classes();
  std::vector<double>& votes = scratch.more;
  votes.assign(k, 0);
  for (Index i = 0, p = 0; i < k; ++i) {
    for (Index j = i + 1; j < k; ++j, ++p) {
      const double decision = scratch.row[p], error = errors_[p].for_target(term);
      votes[i] += decision > (i == winner ? error : -error);
      votes[j] += j == winner ? decision < -error : decision <= error;
    }
  }
  return std::ranges::max_element(votes) - votes.begin() == winner;
}

Index Predictor::width(Output output) const {
  return output == kPairs ? n_pairs() : output == kWinner ? 1 : n_classes();
}

// The decisions for the loaded targets, without the intercepts.
void Predictor::decide(Job& job, Scratch& scratch) const {
  Targets& targets = scratch.targets;
  const Index width = targets.width(), k = n_classes(), total = std::ssize(ids_);
  scratch.decisions.assign(n_pairs() * width, 0);
  double* decisions = scratch.decisions.data();
  if (machine_.kernel.kind == Kernel::kLinear) {
    for (Index first = 0; first < total; first += Targets::kBlockRows) {
      const Index count = std::min(Targets::kBlockRows, total - first);
      std::copy_n(targets.block(first, count), count * width, decisions + first * width);
    }
    return;
  }
  const double* coefficients = machine_.coefficients.data();
  if (k == 2) {
    for (Index first = 0; first < total; first += kSourcesPerCheckpoint) {
      if (first > 0) job.checkpoint();
      targets.add(first, std::min(kSourcesPerCheckpoint, total - first), coefficients, decisions);
    }
    return;
  }
  for (Index own = 0, first = 0, blocks = 0; own < k; ++own) {
    scratch.shares.assign((k - 1) * width, 0);
    for (const Index end = first + machine_.counts[own]; first < end;) {
      const Index count = std::min(Targets::kBlockRows, end - first);
      simd::multiply<double>({coefficients + first, total, 1},
                             {targets.block(first, count), count, width},
                             {scratch.shares.data(), k - 1, width}, true);
      first += count;
      if (++blocks % 64 == 0) job.checkpoint();
    }
    for (Index row = 0; row < k - 1; ++row) {
      double* pair = decisions + pair_of(own, row) * width;
      for (Index t = 0; t < width; ++t) pair[t] += scratch.shares[row * width + t];
    }
  }
}

// A class without support vectors had no weight in the fit, and gets no probability.
void Predictor::find_probabilities(Scratch& scratch, double* out) const {
  const Index k = n_classes(), n_empty = std::ranges::count(machine_.counts, 0);
  const auto counts = [&](Index i) { return machine_.counts[i] > 0 || k - n_empty < 2; };
  double* wins = scratch.row.data();
  for (Index i = 0, p = 0; i < k; ++i) {
    for (Index j = i + 1; j < k; ++j, ++p) {
      if (counts(i) && counts(j)) *wins++ = machine_.sigmoids[p](scratch.row[p]);
    }
  }
  Index left = k - n_empty < 2 ? k : k - n_empty;
  couple(scratch.row.data(), left, scratch.more, out);
  for (Index i = k - 1; i >= 0; --i) out[i] = counts(i) ? out[--left] : 0;
}

void Predictor::conclude(Scratch& scratch, Index target, Output output, double* out) const {
  const Index k = n_classes(), stride = scratch.targets.width();
  scratch.row.resize(n_pairs());
  double* decisions = output == kPairs ? out : scratch.row.data();
  bool are_finite = true;
  for (Index p = 0; p < n_pairs(); ++p) {
    decisions[p] = scratch.decisions[p * stride + target] + machine_.intercepts[p];
    are_finite &= std::isfinite(decisions[p]);
  }
  require(are_finite, "The decision values overflow: X holds values too large for this kernel.");
  if (output == kPairs) return;
  if (output == kProbabilities) return find_probabilities(scratch, out);
  scratch.more.assign(2 * k, 0);
  double *votes = scratch.more.data(), *leads = votes + k;
  for (Index i = 0; i < k; ++i) {
    for (Index j = i + 1; j < k; ++j) {
      const double decision = *decisions++;
      // scikit-learn gives an exact tie to the second class in predict, and else to the first.
      const bool wins = output == kWinner ? decision > 0 : decision >= 0;
      votes[i] += wins, votes[j] += !wins, leads[i] += decision, leads[j] -= decision;
    }
  }
  if (output == kWinner) {
    *out = std::max_element(votes, votes + k) - votes;
    return;
  }
  for (Index i = 0; i < k; ++i) out[i] = votes[i] + leads[i] / (3 * (std::abs(leads[i]) + 1));
}

void Predictor::predict(Job& job, const Rows& X, Output output, Matrix<double> out) const {
  const Kernel& kernel = machine_.kernel;
  require(X.cols == n_columns_, "X has the wrong number of columns");
  require(kernel.kind != Kernel::kPrecomputed || !X.is_sparse(), "expected a dense kernel");
  require(output != kProbabilities || !machine_.sigmoids.empty(), "the model has no probabilities");
  const std::vector<double> terms = exponent_terms(job, kernel, X);
  const Index most = std::clamp<Index>(kMostDecisions / n_pairs(), 8, 64) / 8 * 8;
  const Index step = std::min(most, Targets::most(machine_.vectors));
  const double cycles = (ids_.size() + 8) * kernel.cycles(machine_.vectors) + 10 * n_pairs();
  std::vector<Scratch> scratches(job.threads_for(cycles * X.rows));
  std::vector<char> is_settled(X.rows);
  const auto pass = [&](Ids rows, bool is_rough) {
    job.for_ranges(std::ssize(rows), step, cycles, [&](Index begin, Index end, int worker) {
      Scratch& scratch = scratches[worker];
      scratch.targets.load(kernel, is_rough ? rough_ : exact_, X, terms.data(),
                           rows.subspan(begin, end - begin), true);
      decide(job, scratch);
      for (Index at = begin; at < end; ++at) {
        const Index i = rows[at];
        conclude(scratch, at - begin, output, out.row(i));
        is_settled[i] = !is_rough || is_winner_certain(scratch, terms[i], out.row(i)[0]);
      }
    });
  };
  std::vector<Index> rows;
  if (output == kWinner && allows_rough_ && ids_.size() >= kVectorsWorthRoughVotes) {
    std::call_once(has_rough_, [&] { prepare_rough(); });
    for (Index i = 0; i < X.rows; ++i) {
      if (may_be_rough(kernel, machine_.vectors, {&terms[i], 1})) rows.push_back(i);
    }
    pass(rows, true);
    rows.clear();
  }
  for (Index i = 0; i < X.rows; ++i) {
    if (!is_settled[i]) rows.push_back(i);
  }
  if (rows.empty()) return;
  std::call_once(has_exact_, [&] {
    Job alone(1);  // Other callers may be waiting, so this is not to be interrupted.
    exact_.load(alone, kernel, machine_.vectors, terms_.data(), ids_);
  });
  pass(rows, false);
}

}  // namespace brisk::svm
