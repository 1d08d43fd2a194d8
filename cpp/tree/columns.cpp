#include "tree/columns.hpp"

#include <bit>
#include <limits>

#include "simd/tables/lanes.hpp"
#include "tree/sorting.hpp"

namespace brisk::tree {
namespace {

// Unsigned integers in the order of the floats that they stand for, with gaps last.
template <class T>
struct Ordinals {
  using Type = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Type kGap = std::numeric_limits<Type>::max();
  static constexpr int kSignShift = 8 * sizeof(T) - 1;
  static constexpr Type kSign = Type{1} << kSignShift;

  static Type encode(T value) {
    // Adding zero makes -0 equal to +0.
    const Type bits = std::bit_cast<Type>(value + T{0});
    return (bits ^ (-(bits >> kSignShift) | kSign)) | -Type{value != value};
  }
  static T decode(Type ordinal) {
    return std::bit_cast<T>(ordinal & kSign ? ordinal ^ kSign : ~ordinal);
  }
};

template <class T>
class Ranker {
  using Ordinal = typename Ordinals<T>::Type;

 public:
  explicit Ranker(Index rows) : rows_(rows) {}

  // Reads `width` neighbouring columns in one pass, since they share cache lines.
  void read(Matrix<const T> X, Index first, Index width) {
    // The odd offset keeps the columns in different cache sets.
    stride_ = round_up(rows_, 1024) + 16;
    Ordinal* stripe = stripe_.ensure(stride_ * width);
    constexpr Index kBlock = 64;
    for (Index begin = 0; begin < rows_; begin += kBlock) {
      const Index end = std::min(rows_, begin + kBlock);
      for (Index i = end; i < std::min(rows_, end + kBlock); ++i) {
        __builtin_prefetch(X.row(i) + first);
        __builtin_prefetch(X.row(i) + first + width - 1);
      }
      for (Index j = 0; j < width; ++j) {
        Ordinal* out = stripe + j * stride_;
        for (Index i = begin; i < end; ++i) out[i] = Ordinals<T>::encode(X.row(i)[first + j]);
      }
    }
  }

  // Reads a sparse column as its entries and then, if it has more rows, one zero.
  void read(Entries<T> entries, Index all_rows) {
    rows_ = std::min(entries.count + 1, all_rows);
    Ordinal* stripe = stripe_.ensure(entries.count + 1);
    std::transform(entries.values, entries.values + entries.count, stripe, Ordinals<T>::encode);
    stripe[entries.count] = Ordinals<T>::encode(0);
  }

  // Ranks column j of those that were read.
  void rank(Job& job, Index j, RankedColumn& column) {
    const Ordinal* ordinals = stripe_.data() + j * stride_;
    if (!rank_by_hashing(ordinals, column)) rank_by_sorting(job, ordinals, column);
  }

 private:
  static constexpr int kSlotBits = 13;
  static constexpr Index kMostHashed = 1024;

  // Several times faster than sorting, for a column with few distinct values.
  bool rank_by_hashing(const Ordinal* ordinals, RankedColumn& column) {
    constexpr Index kSlots = 1 << kSlotBits;
    constexpr Ordinal kVacant = 0;  // a NaN's pattern, which encode never gives
    if (rows_ < kMostHashed) return false;
    Ordinal* table = table_.ensure(kSlots);
    std::uint16_t* slots = slots_.ensure(rows_);
    std::fill_n(table, kSlots, kVacant);
    std::vector<std::pair<Ordinal, std::uint16_t>> found;
    for (Index i = 0, rows = rows_; i < rows; ++i) {
      const Ordinal ordinal = ordinals[i];
      auto slot = static_cast<std::uint16_t>(ordinal * 0x9e3779b97f4a7c15 >> (64 - kSlotBits));
      while (table[slot] != ordinal) [[unlikely]] {
        if (table[slot] != kVacant) {
          slot = (slot + 1) % kSlots;
          continue;
        }
        if (std::ssize(found) == std::min(kMostHashed, rows / 4)) return false;
        table[slot] = ordinal;
        found.emplace_back(ordinal, slot);
      }
      slots[i] = slot;
    }
    std::sort(found.begin(), found.end());
    fill(column, std::ssize(found), found.back().first, [&](auto* ranks, T* values) {
      for (Index rank = 0; rank < std::ssize(found); ++rank) {
        values[rank] = Ordinals<T>::decode(found[rank].first);
        table[found[rank].second] = static_cast<Ordinal>(rank);
      }
      const Ordinal* rank_of = table;
      const std::uint16_t* slot_of = slots;
      for (Index i = 0, rows = rows_; i < rows; ++i) ranks[i] = rank_of[slot_of[i]];
    });
    return true;
  }

  // Sorts pairs[begin, end) by the given half of their ordinals, in place.
  void sort_by_half(const Ordinal* ordinals, int shift, Index begin, Index end) {
    Pair* pairs = pairs_.data() + begin;
    Key low = ~Key{0}, high = 0;
    for (Index i = 0; i < end - begin; ++i) {
      const Key key = static_cast<Key>(ordinals[position_of(pairs[i])] >> shift);
      pairs[i] = pair_of(key, position_of(pairs[i]));
      low = std::min(low, key);
      high = std::max(high, key);
    }
    if (end - begin <= 16) return std::sort(pairs, pairs + (end - begin));
    if (sort_pairs(pairs, spare_.data(), end - begin, low, high) == pairs) return;
    if (end - begin == rows_) return std::swap(pairs_, spare_);
    std::copy_n(spare_.data(), end - begin, pairs);
  }

  void rank_by_sorting(Job& job, const Ordinal* ordinals, RankedColumn& column) {
    constexpr bool kIsWide = sizeof(T) == 8;
    spare_.ensure(rows_);
    Pair* pairs = pairs_.ensure(rows_);
    for (Index i = 0; i < rows_; ++i) pairs[i] = i;
    sort_by_half(ordinals, kIsWide ? 32 : 0, 0, rows_);
    if (rows_ > 1000) job.checkpoint();
    if constexpr (kIsWide) {
      // The high halves settle most of the order.
      for (Index begin = 0, end = 1; begin < rows_; begin = end++) {
        while (end < rows_ && key_of(pairs_[end]) == key_of(pairs_[begin])) ++end;
        if (end - begin > 1) sort_by_half(ordinals, 0, begin, end);
      }
    }
    pairs = pairs_.data();
    Pair* sorted = spare_.data();
    Index distinct = 1;
    for (Index i = 0, rows = rows_; i < rows; ++i) {
      sorted[i] = kIsWide ? ordinals[position_of(pairs[i])] : key_of(pairs[i]);
      distinct += i > 0 && sorted[i] != sorted[i - 1];
    }
    if (rows_ > 1000) job.checkpoint();
    fill(column, distinct, static_cast<Ordinal>(sorted[rows_ - 1]), [&](auto* ranks, T* values) {
      Rank rank = 0;
      for (Index i = 0, rows = rows_; i < rows; ++i) {
        rank += i > 0 && sorted[i] != sorted[i - 1];
        values[rank] = Ordinals<T>::decode(static_cast<Ordinal>(sorted[i]));
        ranks[position_of(pairs[i])] = rank;
      }
    });
  }

  // Gives write(ranks, values) the narrowest arrays that hold the column.
  template <class Write>
  void fill(RankedColumn& column, Index distinct, Ordinal largest, Write write) const {
    Column& view = column.view;
    view.has_gaps = largest == Ordinals<T>::kGap;
    view.n_values = static_cast<Rank>(distinct - view.has_gaps);
    view.rank_bytes = distinct <= 1 << 8 ? 1 : distinct <= 1 << 16 ? 2 : 4;
    view.ranks = column.ranks.ensure(rows_ * view.rank_bytes + simd::kRankPadding);
    T* values = reinterpret_cast<T*>(column.values.ensure(distinct * sizeof(T)));
    view.values = {values, 1, view.n_values, sizeof(T) == 8};
    view.visit([&]<class R>(const R* ranks) { write(const_cast<R*>(ranks), values); });
  }

  Index rows_;
  Index stride_ = 0;
  Buffer<Ordinal> stripe_, table_;
  Buffer<std::uint16_t> slots_;
  Buffer<Pair> pairs_, spare_;
};

template <class T>
void rank_all(Job& job, Matrix<const T> X, Callback<Index, RankedColumn&> take) {
  // A cache line of columns, unless that would leave threads idle or copy much of the input.
  const Index width = std::clamp<Index>(X.cols / (5 * job.threads()), 1, 64 / sizeof(T));
  std::vector<Ranker<T>> rankers;
  for (int worker = 0; worker < job.threads(); ++worker) rankers.emplace_back(X.rows);
  job.for_ranges(X.cols, width, 30.0 * X.rows, [&](Index begin, Index end, int worker) {
    rankers[worker].read(X, begin, end - begin);
    for (Index j = begin; j < end; ++j) {
      job.checkpoint();
      RankedColumn column;
      rankers[worker].rank(job, j - begin, column);
      take(j, column);
    }
  });
}

// Calls take(j, column) with the ranks of each column's entries, followed by that of any zeros.
void rank_entries(Job& job, const SparseMatrix& by_columns, Callback<Index, const Column&> take) {
  const double cycles = 150 + 40.0 * by_columns.entries() / by_columns.rows;
  by_columns.visit([&]<class T>(CompressedMatrix<T> columns) {
    job.for_ranges(columns.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
      Ranker<T> ranker(0);
      RankedColumn column;
      for (Index j = begin; j < end; ++j) {
        ranker.read(columns.row(j), columns.cols);
        ranker.rank(job, 0, column);
        take(j, column.view);
      }
    });
  });
}

void rank_all(Job& job, const SparseMatrix& X, Callback<Index, RankedColumn&> take) {
  const SparseColumns owner(job, X);
  const SparseMatrix& by_columns = owner.view();
  rank_entries(job, by_columns, [&](Index j, const Column& listed) {
    if (X.rows > 1000) job.checkpoint();
    const Index count = by_columns.entries(j), value_bytes = listed.values.row_bytes();
    const std::int32_t* rows = by_columns.columns + by_columns.starts[j];
    RankedColumn column{listed, Buffer<char>(X.rows * listed.rank_bytes + simd::kRankPadding),
                        Buffer<char>(value_bytes)};
    std::copy_n(static_cast<const char*>(listed.values.data), value_bytes, column.values.data());
    column.view.values.data = column.values.data();
    column.view.ranks = column.ranks.data();
    listed.visit([&]<class R>(const R* ranks) {
      R* out = reinterpret_cast<R*>(column.ranks.data());
      if (count < X.rows) std::fill_n(out, X.rows, ranks[count]);
      for (Index i = 0; i < count; ++i) out[rows[i]] = ranks[i];
    });
    take(j, column);
  });
}

void require_rankable(const Rows& X) {
  require(X.rows >= 1 && X.cols >= 1, "a tree needs a row and a column");
  require(X.rows < 1 << 30 && X.cols < 1 << 28,
          "trees take fewer than 2^30 rows and fewer than 2^28 columns");
}

}  // namespace

void rank_columns(Job& job, const Rows& X, Callback<Index, RankedColumn&> take) {
  require_rankable(X);
  if (X.is_sparse()) return rank_all(job, X.sparse(), take);
  X.dense().visit([&](auto matrix) { rank_all(job, matrix, take); });
}

SparseRanks::SparseRanks(Job& job, const SparseMatrix& X) : n_rows_(X.rows) {
  require_rankable(X);
  const SparseColumns owner(job, X);
  const SparseMatrix& by_columns = owner.view();
  summaries_.resize(X.cols);
  starts_.assign(by_columns.starts, by_columns.starts + X.cols + 1);
  std::copy_n(by_columns.columns, n_entries(), rows_.ensure(n_entries()));
  ranks_.ensure(n_entries());
  values_ = {nullptr, n_entries() + X.cols, 1, X.values.is_double};
  values_.data = value_bytes_.ensure(values_.rows * values_.row_bytes());
  rank_entries(job, by_columns, [&](Index j, const Column& listed) {
    const Index count = by_columns.entries(j);
    std::copy_n(static_cast<const char*>(listed.values.data), listed.values.row_bytes(),
                value_bytes_.data() + (starts_[j] + j) * values_.row_bytes());
    listed.visit([&](const auto* ranks) {
      std::copy_n(ranks, count, ranks_.data() + starts_[j]);
      summaries_[j] = {listed.n_values, count < n_rows_ ? Rank{ranks[count]} : 0, listed.has_gaps};
    });
  });
}

}  // namespace brisk::tree
