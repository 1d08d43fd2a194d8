#include "tree/sparse_nodes.hpp"

#include <utility>

#include "tree/partition.hpp"

namespace brisk::tree {
namespace {

constexpr std::uint32_t kNowhere = ~std::uint32_t{0};

// In units of one entry of a scanned column.
constexpr double kCostOfScan = 12, kCostOfLink = 2, kCostOfLinkedRow = 10;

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
      n_classes_(is_of_classes(objective.impurity) && objective.has_whole_weights ? objective.width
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
  Example *const first = condensed_.ensure(n_classes_), *end = first;
  for (std::uint32_t k = 0; k < n_classes_; ++k) {
    *end = {kNowhere, k, tally.of_class[k]};
    end += tally.of_class[k] > 0;
  }
  return {first, end};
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

SparseDivision SparseNodes::plan(const Split& split) {
  const Column column = table_.column(split.feature);
  const Rank zero = table_.zero_rank(split.feature);
  Rank* ranks = listed_ranks_.ensure(size_ + 1);
  std::uint32_t* places = listed_places_.ensure(size_ + 1);
  const Index count = list(split.feature, ranks, places);
  ThresholdTest goes_left(column, split);
  const bool zeros_go_left = count == size_ || goes_left(zero);
  Index n_movers = 0;
  for (Index i = 0; i < count; ++i) {
    places[n_movers] = examples_[begin_ + places[i]].row;
    n_movers += goes_left(ranks[i]) != zeros_go_left;
  }
  return {goes_left.division(zeros_go_left ? size_ - n_movers : n_movers),
          zeros_go_left,
          {places, places + n_movers}};
}

// Gathers the movers at their end of the node.
void SparseNodes::swap_movers(const SparseDivision& division, std::span<Example> examples) {
  Example* target = examples.data() + (division.zeros_go_left ? division.n_left : 0);
  for (const std::uint32_t row : division.movers) {
    Example& source = examples_[places_[row]];
    std::swap(places_[target->row], places_[row]);
    std::swap(*target++, source);
  }
}

// The same, keeping the order on both sides.
void SparseNodes::sift_movers(const SparseDivision& division, std::span<Example> examples) {
  bool* is_left = is_left_.ensure(std::ssize(examples));
  std::fill_n(is_left, examples.size(), division.zeros_go_left);
  const Index begin = examples.data() - examples_;
  for (const std::uint32_t row : division.movers) is_left[places_[row] - begin] ^= true;
  partition(examples, spare_, [&](const Example&) { return *is_left++; });
  note_places(examples);
}

void SparseNodes::divide(const SparseDivision& division, std::span<Example> examples) {
  n_classes_ > 0 ? swap_movers(division, examples) : sift_movers(division, examples);
  hand_down_tally(examples, division.n_left);
}

}  // namespace brisk::tree
