#include "tree/sparse_nodes.hpp"

#include <utility>

#include "tree/partition.hpp"

namespace brisk::tree {
namespace {

constexpr std::uint32_t kNowhere = ~std::uint32_t{0};

// In units of one entry of a scanned column.
constexpr double kCostOfScan = 12, kCostOfLink = 2, kCostOfLinkedRow = 10, kCostOfLookUp = 16;

// Up to this size, linking a node costs less than scanning the columns that it draws.
Index most_linked_rows(const SparseTable& table, Index max_features) {
  if (max_features == table.n_columns()) return table.n_rows();
  const double entries = table.n_entries() + 1.0, per_row = entries / table.n_rows();
  const double scan = kCostOfScan + entries / table.n_columns();
  const double link = kCostOfLinkedRow + kCostOfLink * per_row;
  // Where the drawn columns are likely to be empty, it takes n_columns / (rows * per_row) draws.
  return static_cast<Index>(
      std::max(max_features * scan / link, std::sqrt(table.n_columns() * scan / per_row / link)));
}

}  // namespace

SparseNodes::SparseNodes(const SparseTable& table, const Objective& objective,
                         std::span<Example> examples, Index max_features)
    : table_(table),
      examples_(examples.data()),
      n_classes_(objective.impurity != Impurity::squared_error && objective.has_whole_weights
                     ? objective.width
                     : 0),
      most_linked_rows_(most_linked_rows(table, max_features)),
      places_(table.n_rows(), kNowhere),
      heads_(table.n_columns(), 0),
      present_(table.n_columns() + 1) {
  note_places(examples);
}

void SparseNodes::note_places(std::span<const Example> examples) {
  auto place = static_cast<std::uint32_t>(examples.data() - examples_);
  for (const Example& example : examples) places_[example.row] = place++;
}

bool SparseNodes::is_worth_tallying(std::span<const Example> examples) const {
  return n_classes_ > 0 && std::ssize(examples) >= 2 * n_classes_ + 32;
}

// Rows with the same totals as the node: one for each class, or else its own.
std::span<const Example> SparseNodes::condensed(std::span<const Example> examples) {
  if (!is_worth_tallying(examples)) return examples;
  Tally& tally = tallies_[examples.data()];
  if (tally.rows != examples.size()) {
    tally = {examples.size(), std::vector<double>(n_classes_)};
    for (const Example& example : examples) tally.of_class[example.target] += example.weight;
  }
  condensed_.clear();
  for (std::uint32_t k = 0; k < n_classes_; ++k) {
    if (tally.of_class[k] > 0) condensed_.push_back({kNowhere, k, tally.of_class[k]});
  }
  return condensed_;
}

void SparseNodes::hand_down_tally(std::span<const Example> examples, Index n_left) {
  if (!is_worth_tallying(examples)) return;
  auto parent = tallies_.extract(examples.data());
  auto larger = examples.first(n_left), smaller = examples.subspan(n_left);
  tallies_.erase(smaller.data());  // in case the node was divided another way before
  if (larger.size() < smaller.size()) std::swap(larger, smaller);
  if (!parent || parent.mapped().rows != examples.size() || !is_worth_tallying(larger)) return;
  for (const Example& example : smaller) parent.mapped().of_class[example.target] -= example.weight;
  parent.key() = larger.data();
  parent.mapped().rows = larger.size();
  tallies_.insert(std::move(parent));
}

NodeSummary SparseNodes::load(Criterion& criterion, std::span<const Example> examples,
                              double* value) {
  return criterion.load(condensed(examples), value);
}

void SparseNodes::prepare(Criterion& criterion, std::span<const Example> examples,
                          LeafLimits limits) {
  criterion.prepare_for_lists(examples, condensed(examples), limits);
  begin_ = static_cast<std::uint32_t>(examples.data() - examples_);
  size_ = static_cast<std::uint32_t>(examples.size());
  is_linked_ = size_ <= most_linked_rows_;
  if (is_linked_) link(examples);
}

void SparseNodes::link(std::span<const Example> examples) {
  first_link_ += n_links_;
  n_links_ = 0;
  for (const Example& example : examples) n_links_ += table_.entries_of(example.row).size();
  if (n_links_ >= kNowhere - first_link_) {
    std::fill_n(heads_.data(), heads_.size(), 0);
    first_link_ = 1;
  }
  Link* links = links_.ensure(n_links_);
  std::uint32_t *heads = heads_.data(), *present = present_.data(), place = 0, next = first_link_;
  const std::uint32_t first = first_link_;
  for (const Example& example : examples) {
    for (const SparseTable::Entry entry : table_.entries_of(example.row)) {
      const std::uint32_t previous = std::exchange(heads[entry.column], next++);
      *links++ = {place, entry.rank, previous};
      *present = entry.column;
      present += previous < first;
    }
    ++place;
  }
  n_present_ = present - present_.data();
}

double SparseNodes::cycles_per_column() const {
  if (is_linked_) return 100 + 40.0 * n_links_ / (n_present_ + 1);
  return 100 + (3 + 30.0 * size_ / table_.n_rows()) * table_.n_entries() / table_.n_columns();
}

Index SparseNodes::list(Index feature, Rank* ranks, std::uint32_t* places) const {
  Index count = 0;
  if (is_linked_) {
    const std::uint32_t first = first_link_;
    for (std::uint32_t at = heads_[feature]; at >= first; ++count) {
      const Link link = links_[at - first];
      ranks[count] = link.rank, places[count] = link.place, at = link.previous;
    }
    return count;
  }
  const std::uint32_t *place_of = places_.data(), begin = begin_, size = size_;
  const Rank* rank = table_.ranks(feature);
  for (const std::int32_t row : table_.rows(feature)) {
    const std::uint32_t place = place_of[row] - begin;
    ranks[count] = *rank++, places[count] = place;
    count += place < size;
  }
  return count;
}

// Calls take(row, rank) for a node's entries in a column.
template <class Take>
void SparseNodes::for_entries(Index feature, std::span<const Example> examples, Take take) const {
  const auto rows = table_.rows(feature);
  if (kCostOfLookUp * examples.size() < rows.size()) {
    for (const Example& example : examples) {
      const auto entries = table_.entries_of(example.row);
      const auto found =
          std::ranges::lower_bound(entries, feature, {}, &SparseTable::Entry::column);
      if (found != entries.end() && found->column == feature) take(example.row, found->rank);
    }
    return;
  }
  const auto begin = static_cast<std::uint32_t>(examples.data() - examples_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (places_[rows[i]] - begin < examples.size()) take(rows[i], table_.ranks(feature)[i]);
  }
}

// Gathers the movers at one end of their node.
void SparseNodes::swap_movers(Example* target, Index step) {
  for (const std::uint32_t row : movers_) {
    std::swap(*target, examples_[places_[row]]);
    std::swap(places_[examples_[places_[row]].row], places_[row]);
    target += step;
  }
}

// The same, keeping the order on both sides.
void SparseNodes::sift_movers(std::span<Example> examples, bool go_left) {
  bool* is_left = is_left_.ensure(std::ssize(examples));
  std::fill_n(is_left, examples.size(), !go_left);
  for (const std::uint32_t row : movers_)
    is_left[examples_ + places_[row] - examples.data()] = go_left;
  partition(examples, spare_, [&](const Example&) { return *is_left++; });
  note_places(examples);
}

Division SparseNodes::divide(const Split& split, std::span<Example> examples) {
  const Column column = table_.column(split.feature);
  const Rank zero = table_.zero_rank(split.feature);
  ThresholdTest goes_left(column, split);
  // A copy is asked, since the node may have no zeros for the threshold to keep clear of.
  const bool zeros_go_left = ThresholdTest(goes_left)(zero);
  std::size_t n_entries = 0;
  movers_.clear();
  for_entries(split.feature, examples, [&](std::uint32_t row, Rank rank) {
    ++n_entries;
    if (goes_left(rank) != zeros_go_left) movers_.push_back(row);
  });
  if (n_entries < examples.size()) goes_left(zero);

  if (n_classes_ == 0) {
    sift_movers(examples, !zeros_go_left);
  } else {
    swap_movers(zeros_go_left ? &examples.back() : &examples.front(), zeros_go_left ? -1 : 1);
  }
  const Index n_left = zeros_go_left ? examples.size() - movers_.size() : movers_.size();
  hand_down_tally(examples, n_left);
  return goes_left.division(n_left);
}

}  // namespace brisk::tree
