// A sample brackets a node's median. All threads then deal its rows into those below, within and
// above the bracket, and only the part that holds the middle is left for one thread to select from.
#include "density/halving.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "distance/box_tree.hpp"
#include "runtime/random.hpp"

namespace brisk::density {
namespace {

using distance::Span;

constexpr Index kRowsPerStretch = 4096;
constexpr Index kRowsPerSampled = 64, kMostSampled = 4096;

// No two are equal, so a bracket is narrow even where most values are the same.
struct Key {
  double value;
  Item row;

  bool operator<(const Key& other) const {
    return (value < other.value) | ((value == other.value) & (row < other.row));
  }
};

class Halver {
 public:
  Halver(Job& job, const RealMatrix& rows)
      : job_(job), rows_(rows), order_(rows.rows), dealt_(rows.rows), parts_(rows.rows) {
    job.for_ranges(rows.rows, kRowsPerStretch, 3, [&](Index begin, Index end, int) {
      std::iota(order_.data() + begin, order_.data() + end, static_cast<Item>(begin));
    });
  }

  void halve(const std::vector<Span>& level, Index* cut_columns) {
    const Index n_nodes = std::ssize(level);
    std::vector<Cut> cuts(n_nodes);
    job_.for_each(n_nodes, rows_.rows * (2 + rows_.cols / 32.0),
                  [&](Index i, int) { cuts[i] = bracket(level[i]); });
    std::vector<Stretch> stretches;
    for (Index i = 0; i < n_nodes; ++i) {
      cut_columns[level[i].node] = cuts[i].column;
      for (Index at = level[i].begin; at < level[i].end; at += kRowsPerStretch) {
        stretches.push_back({&cuts[i], at, std::min(level[i].end, at + kRowsPerStretch), {}});
      }
    }
    const Index count = std::ssize(stretches);
    job_.for_each(count, 10.0 * rows_.rows, [&](Index i, int) { classify(stretches[i]); });
    for (Stretch& stretch : stretches) {
      for (int part = 0; part < 3; ++part) {
        const Index size = std::exchange(stretch.places[part], stretch.cut->sizes[part]);
        stretch.cut->sizes[part] += size;
      }
    }
    job_.for_each(count, 5.0 * rows_.rows, [&](Index i, int) { deal(stretches[i]); });
    std::swap(order_, dealt_);
    job_.for_each(n_nodes, 5.0 * rows_.rows, [&](Index i, int) { select(cuts[i]); });
  }

  Buffer<Item> take_order() { return std::move(order_); }

 private:
  struct Cut {
    Span span;
    Index column;
    Key low, high;
    std::array<Index, 3> sizes;

    Index start_of(int part) const {
      return std::accumulate(sizes.begin(), sizes.begin() + part, span.begin);
    }
  };

  struct Stretch {
    Cut* cut;
    Index begin, end;
    std::array<Index, 3> places;  // its rows in each part; later, where in the part they go
  };

  Key key_of(Item row, Index column) const {
    const double value = rows_.at(row, column);
    if (std::isnan(value)) [[unlikely]]
      require(false, "the rows hold NaN");
    return {value, row};
  }

  Cut bracket(const Span& span) const {
    const Index size = span.end - span.begin;
    const Index count = std::clamp(size / kRowsPerSampled, kRowsPerSampled, kMostSampled);
    std::vector<Key> sample(count);
    std::vector<double> lows(rows_.cols, distance::kInfinity), highs(rows_.cols, -lows[0]);
    Random random(span.begin, span.end);
    for (Key& key : sample) key.row = order_[span.begin + random.below(size)];
    rows_.visit([&](auto matrix) {
      for (const Key& key : sample) {
        for (Index j = 0; j < matrix.cols; ++j) {
          const double value = matrix.row(key.row)[j];
          lows[j] = std::min(lows[j], value), highs[j] = std::max(highs[j], value);
        }
      }
    });
    Index column = 0;
    for (Index j = 1; j < rows_.cols; ++j) {
      if (highs[j] - lows[j] > highs[column] - lows[column]) column = j;
    }
    for (Key& key : sample) key = key_of(key.row, column);
    // Three standard deviations of the median's rank in the sample.
    const auto reach = static_cast<Index>(1.5 * std::sqrt(count));
    const auto low = sample.begin() + count / 2 - reach, high = low + 2 * reach;
    std::nth_element(sample.begin(), low, sample.end());
    std::nth_element(low + 1, high, sample.end());
    return {span, column, *low, *high, {}};
  }

  void classify(Stretch& stretch) {
    const Cut cut = *stretch.cut;
    const Item* order = order_.data();
    Part* parts = parts_.data();
    Index not_below = 0, above = 0;
    for (Index at = stretch.begin; at < stretch.end; ++at) {
      const Key key = key_of(order[at], cut.column);
      const bool is_past_low = cut.low < key, is_past_high = cut.high < key;
      parts[at] = static_cast<Part>(is_past_low + is_past_high);
      not_below += is_past_low, above += is_past_high;
    }
    stretch.places = {stretch.end - stretch.begin - not_below, not_below - above, above};
  }

  void deal(const Stretch& stretch) {
    Item* next[3];
    for (int part = 0; part < 3; ++part) {
      next[part] = dealt_.data() + stretch.cut->start_of(part) + stretch.places[part];
    }
    for (Index at = stretch.begin; at < stretch.end; ++at) *next[parts_[at]]++ = order_[at];
  }

  void select(const Cut& cut) {
    const Index middle = cut.span.middle();
    const int part = (middle >= cut.start_of(1)) + (middle >= cut.start_of(2));
    const Index begin = cut.start_of(part), size = cut.sizes[part];
    Item* const order = order_.data() + begin;
    Buffer<Key> keys(size);
    for (Index i = 0; i < size; ++i) keys[i] = key_of(order[i], cut.column);
    job_.checkpoint();
    std::nth_element(keys.data(), keys.data() + (middle - begin), keys.data() + size);
    // Each half keeps its order, which reads the rows faster and is the same with any library.
    const Key median = keys[middle - begin];
    Item* next[] = {dealt_.data() + middle, dealt_.data() + begin};
    for (Index i = 0; i < size; ++i) *next[key_of(order[i], cut.column) < median]++ = order[i];
    std::copy_n(dealt_.data() + begin, size, order);
  }

  enum Part : std::uint8_t { kBelow, kWithin, kAbove };

  Job& job_;
  const RealMatrix rows_;
  Buffer<Item> order_, dealt_;
  Buffer<Part> parts_;
};

}  // namespace

Buffer<Item> halve_top_levels(Job& job, const RealMatrix& rows, int depth, Index* cut_columns) {
  Halver halver(job, rows);
  for (std::vector<Span> level = {{0, 0, rows.rows}}; depth > 0; --depth) {
    halver.halve(level, cut_columns);
    std::vector<Span> next;
    for (const Span& span : level) next.insert(next.end(), {span.left(), span.right()});
    level = std::move(next);
  }
  return halver.take_order();
}

}  // namespace brisk::density
