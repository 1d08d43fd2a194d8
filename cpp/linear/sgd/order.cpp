#include "linear/sgd/order.hpp"

#include <numeric>

#include "runtime/random.hpp"

namespace brisk::sgd {
namespace {

constexpr Index kRowsPerCheckpoint = 1 << 20;

template <class T>
void point_at(Matrix<const T> X, Index i, simd::SgdVisit& visit) {
  visit.values = X.row(i), visit.columns = nullptr, visit.count = X.cols;
}

template <class T>
void point_at(CompressedMatrix<T> X, Index i, simd::SgdVisit& visit) {
  const Entries<T> row = X.row(i);
  visit.values = row.values, visit.columns = row.columns, visit.count = row.count;
}

}  // namespace

RowList rows_with(Role role, const Examples& examples) {
  RowList rows;
  if (role == Role::train) rows.reserve(examples.X.rows);
  for (Index i = 0; i < examples.X.rows; ++i) {
    if (examples.role(i) == role) rows.push_back(static_cast<std::uint32_t>(i));
  }
  return rows;
}

Order::Order(Job& job, const Examples& examples, const Plan& plan, std::uint64_t seed)
    : job_(job),
      examples_(examples),
      plan_(plan),
      seed_(seed),
      training_(rows_with(Role::train, examples)) {}

const RowList& Order::next() {
  ++epoch_;
  if (plan_.shuffles) plan_.rule.mimics ? shuffle_as_sklearn() : shuffle();
  return training_;
}

void Order::shuffle() {
  Random random(seed_, epoch_);
  // Drawing the places first lets the processor fetch many of them at once.
  constexpr Index kBatch = 64;
  for (Index last = std::ssize(training_) - 1; last > 0; last -= kBatch) {
    if (last % kRowsPerCheckpoint < kBatch) job_.checkpoint();
    const Index count = std::min(kBatch, last);
    std::uint32_t* places[kBatch];
    for (Index at = 0; at < count; ++at) {
      __builtin_prefetch(places[at] = &training_[random.below(last - at + 1)]);
    }
    for (Index at = 0; at < count; ++at) std::swap(training_[last - at], *places[at]);
  }
}

// scikit-learn shuffles all rows, with Marsaglia's xorshift, and starts it from the same seed in
// every epoch. So each epoch applies the same permutation to the order of the last.
void Order::shuffle_as_sklearn() {
  const auto count = static_cast<std::uint32_t>(examples_.X.rows);
  if (epoch_ == 1) {
    permutation_.resize(count), spare_.resize(count);
    std::iota(permutation_.begin(), permutation_.end(), 0);
    auto bits = std::max<std::uint32_t>(seed_, 1);
    for (std::uint32_t i = 0; i + 1 < count; ++i) {
      if (i % kRowsPerCheckpoint == 0) job_.checkpoint();
      bits ^= bits << 13, bits ^= bits >> 17, bits ^= bits << 5;
      std::swap(permutation_[i], permutation_[i + (bits & 0x7fffffff) % (count - i)]);
    }
    all_ = permutation_;
  } else {
    for (std::uint32_t i = 0; i < count; ++i) {
      if (i % kRowsPerCheckpoint == 0) job_.checkpoint();
      spare_[i] = all_[permutation_[i]];
    }
    all_.swap(spare_);
  }
  std::copy_if(all_.begin(), all_.end(), training_.begin(),
               [&](Index i) { return examples_.role(i) == Role::train; });
}

void visit_in_stretches(Job& job, const Examples& examples, const RowList& rows,
                        Callback<const simd::SgdVisit*, Index> use) {
  const Rows& X = examples.X;
  const Index row_bytes = 1 + X.entries() / X.rows * (X.is_double() ? 8 : 4), total = rows.size();
  const Index length = std::clamp<Index>(tuning::cache_percent(25) / row_bytes, 8, kLongestStretch);
  simd::SgdVisit visits[kLongestStretch + simd::kVisitsAhead];
  const auto run = [&](auto table) {
    for (Index begin = 0; begin < total; begin += length) {
      job.checkpoint();
      const Index count = std::min(length, total - begin);
      for (Index at = 0; at < count + simd::kVisitsAhead; ++at) {
        const Index i = rows[std::min(begin + at, total - 1)];
        point_at(table, i, visits[at]);
        visits[at].target = examples.labels ? examples.labels[i] : examples.targets[i];
        visits[at].weight = examples.weights ? examples.weights[i] : 1;
      }
      use(visits, count);
    }
  };
  X.is_sparse() ? X.sparse().visit(run) : X.dense().visit(run);
}

}  // namespace brisk::sgd
