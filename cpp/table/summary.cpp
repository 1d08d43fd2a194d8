// One pass sums offsets from an origin inside the column, and their squares. Only if that origin
// proves far from the mean, or the squares leave float64's range, is the pass made again.
#include "table/summary.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "runtime/wide_sum.hpp"

namespace brisk::table {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kCyclesPerCell = 3;
// Squares about a point this many deviations from the mean lose under two digits.
constexpr double kFarthestOrigin = 8;
// Within this and its inverse, the square of a value's last bit is far from float64's limits.
constexpr double kLargestPlain = 1e100;
// Each pass brings an origin about 15 digits nearer; only absurd weights need more than three.
constexpr int kMostPasses = 8;
// Rows are cut into chunks for the threads, each with totals of its own for every column.
constexpr Index kMostChunks = 64, kFewestTilesPerChunk = 512;
constexpr Index kRowsTriedAsOrigin = 8;
constexpr Index kEntriesPerCheckpoint = 1 << 16;

struct Totals {
  double weight = 0, sum = 0, squares = 0, low = kInfinity, high = -kInfinity;

  void add(const Totals& other) {
    weight += other.weight, sum += other.sum, squares += other.squares;
    low = std::min(low, other.low), high = std::max(high, other.high);
  }
};

// The totals of all columns, in the five rows of the result until they are settled. With many
// columns and few entries, fresh memory would cost more than the sums do.
struct TotalsTable {
  double* cells;
  Index cols;

  Totals get(Index j) const {
    return {cells[j], cells[cols + j], cells[2 * cols + j], cells[3 * cols + j],
            cells[4 * cols + j]};
  }

  void set(Index j, const Totals& totals) const {
    cells[j] = totals.weight, cells[cols + j] = totals.sum, cells[2 * cols + j] = totals.squares;
    cells[3 * cols + j] = totals.low, cells[4 * cols + j] = totals.high;
  }

  void add(Index j, double value, double offset, double share) const {
    Totals totals = get(j);
    totals.add({share, share * offset, share * offset * offset, value, value});
    set(j, totals);
  }
};

// A value's offset is value * factor - origin. The factor is a power of two.
struct Frame {
  double origin = 0, factor = 1;
};

// One for each column; or none, while all are as above.
using Frames = std::vector<Frame>;

Frame frame_of(const Frames& frames, Index j) { return frames.empty() ? Frame{} : frames[j]; }

double factor_for(double size) { return std::ldexp(1.0, -std::clamp(std::ilogb(size), -999, 999)); }

// The weights in a unit in which the largest is about 1.
struct Shares {
  Shares(const double* given, Index rows) : weights(given) {
    const double largest = weights && rows > 0 ? *std::max_element(weights, weights + rows) : 0;
    if (largest > 0) factor = factor_for(largest);
  }

  double operator[](Index i) const { return weights ? weights[i] * factor : 1; }

  const double* weights;
  double factor = 1;
};

enum class Pass { kRanges, kPlain, kWeighted };

// Totals for each cell of a tile.
struct Lanes {
  double origin[kTileCells], factor[kTileCells];
  double weight[kTileCells], sum[kTileCells], squares[kTileCells];
  double low[kTileCells], high[kTileCells];
};

template <Pass kPass>
void add_tile(const double* __restrict values, const double* __restrict shares, Index count,
              Lanes& __restrict lanes) {
  for (Index k = 0; k < count; ++k) {
    double value = values[k];
    const double share = kPass == Pass::kWeighted ? shares[k] : 1.0;
    if constexpr (kPass == Pass::kWeighted) value = share > 0 ? value : kNaN;
    const double low = lanes.low[k], high = lanes.high[k];
    lanes.low[k] = value < low ? value : low;
    lanes.high[k] = value > high ? value : high;
    if constexpr (kPass != Pass::kRanges) {
      const double moved = value * lanes.factor[k] - lanes.origin[k];
      const double offset = value == value ? moved : 0.0;
      lanes.weight[k] += value == value ? share : 0.0;
      lanes.sum[k] += share * offset;
      lanes.squares[k] += share * offset * offset;
    }
  }
}

// Adds the rows from `tile` down to `end` to the totals of the tile's columns.
template <Pass kPass>
void add_band(Job& job, const NumberMatrix& X, const Shares& shares, const Frames& frames,
              Tile tile, Index end, Totals* totals) {
  Lanes lanes;
  double buffer[kTileCells], tiled_shares[kTileCells];
  const Index height = tile.height, width = tile.width, cells = tile.cells();
  for (Index i = 0, k = 0; i < height; ++i) {
    for (Index j = 0; j < width; ++j, ++k) {
      const Frame frame = frame_of(frames, tile.column + j);
      lanes.origin[k] = frame.origin, lanes.factor[k] = frame.factor;
    }
  }
  for (double* zeros : {lanes.weight, lanes.sum, lanes.squares}) std::fill_n(zeros, cells, 0.0);
  std::fill_n(lanes.low, cells, kInfinity);
  std::fill_n(lanes.high, cells, -kInfinity);
  for (Index count = 1; tile.row < end; tile.row += height, ++count) {
    if (count % 4096 == 0) job.checkpoint();
    tile.height = std::min(height, end - tile.row);
    for (Index i = 0; kPass == Pass::kWeighted && i < tile.height; ++i) {
      std::fill_n(tiled_shares + i * width, width, shares[tile.row + i]);
    }
    add_tile<kPass>(X.read(tile, buffer), tiled_shares, tile.cells(), lanes);
  }
  for (Index i = 0, k = 0; i < height; ++i) {
    for (Index j = 0; j < width; ++j, ++k) {
      totals[j].add({lanes.weight[k], lanes.sum[k], lanes.squares[k], lanes.low[k], lanes.high[k]});
    }
  }
}

template <Pass kPass>
std::vector<Totals> add_cells(Job& job, const NumberMatrix& X, const Shares& shares,
                              const Frames& frames) {
  const Index height = X.tile_height(), width = X.tile_width(), bands = ceil_div(X.cols, width);
  const Index step =
      height * std::max(kFewestTilesPerChunk, ceil_div(X.rows, height * kMostChunks));
  const Index chunks = ceil_div(X.rows, step);
  std::vector<Totals> totals(chunks * X.cols);
  job.for_each(chunks * bands, kCyclesPerCell * X.rows * X.cols, [&](Index task, int) {
    const Index chunk = task / bands, column = task % bands * width;
    const Tile first{chunk * step, height, column, std::min(width, X.cols - column)};
    add_band<kPass>(job, X, shares, frames, first, std::min(X.rows, first.row + step),
                    &totals[chunk * X.cols + column]);
  });
  for (Index chunk = 1; chunk < chunks; ++chunk) {
    for (Index j = 0; j < X.cols; ++j) totals[j].add(totals[chunk * X.cols + j]);
  }
  totals.resize(X.cols);
  return totals;
}

// Without weights or frames, rows do not matter. Returns false, with no result, at a gap.
bool add_plain_entries(Job& job, const SparseMatrix& X, TotalsTable totals) {
  for (Index j = 0; j < X.cols; ++j) totals.set(j, {});
  const bool is_complete = X.visit([&](auto matrix) {
    for (Index at = X.starts[0], last = X.starts[X.rows]; at < last; job.checkpoint()) {
      for (const Index end = std::min(at + kEntriesPerCheckpoint, last); at < end; ++at) {
        const double value = matrix.values[at];
        if (value != value) return false;
        totals.add(X.columns[at], value, value, 1);
      }
    }
    return true;
  });
  if (!is_complete) return false;
  // A column's zeros only widen its range, and add to its weight.
  double *weights = totals.cells, *lows = weights + 3 * X.cols, *highs = lows + X.cols;
  const double n_rows = static_cast<double>(X.rows);
  for (Index j = 0; j < X.cols; ++j) {
    lows[j] = std::min(lows[j], weights[j] < n_rows ? 0 : kInfinity);
    highs[j] = std::max(highs[j], weights[j] < n_rows ? 0 : -kInfinity);
    weights[j] = n_rows;
  }
  return true;
}

void add_entries(Job& job, const SparseMatrix& X, const Shares& shares, const Frames& frames,
                 TotalsTable totals) {
  if (!shares.weights && frames.empty() && add_plain_entries(job, X, totals)) return;
  for (Index j = 0; j < X.cols; ++j) totals.set(j, {});
  // The weight of a column's zeros is a difference of these.
  std::vector<WideSum> stored(X.cols);
  WideSum all;
  X.visit([&](auto matrix) {
    for (Index i = 0; i < X.rows; ++i) {
      if (i % 1024 == 1023) job.checkpoint();
      const double share = shares[i];
      if (!(share > 0)) continue;
      all.add(share);
      for (Index at = X.starts[i]; at < X.starts[i + 1]; ++at) {
        const Index j = X.columns[at];
        const double value = matrix.values[at];
        const Frame frame = frame_of(frames, j);
        stored[j].add(share);
        if (value == value) totals.add(j, value, value * frame.factor - frame.origin, share);
      }
    }
  });
  for (Index j = 0; j < X.cols; ++j) {
    double& weight = totals.cells[j];
    const WideSum own = stored[j];
    const bool is_complete = weight == own.high;
    // A full column's sum took the same steps as that of all rows, so nothing is left of it.
    const double of_zeros = (all.high - own.high) + (all.low - own.low);
    if (of_zeros > 0) totals.add(j, 0, -frame_of(frames, j).origin, of_zeros);
    if (is_complete) weight = all.high;  // The same bits for all such columns.
  }
}

void write_range(const Totals& column, double* out, Index cols) {
  const bool has_values = column.low <= column.high;
  out[0] = has_values ? column.low : kNaN;
  out[cols] = has_values ? column.high : kNaN;
}

// Writes a column's mean and deviation. Returns false, with a better frame, if they lack digits.
bool settle(const Totals& column, Frame& frame, double& mean, double& deviation) {
  auto& [origin, factor] = frame;
  mean = column.low == column.high ? column.low : 0;
  deviation = 0;
  if (!(column.low < column.high)) return true;
  const double size = std::max(-column.low, column.high);
  if (factor == 1 && (size > kLargestPlain || size < 1 / kLargestPlain)) {
    factor = factor_for(size);
    origin *= factor;
    return false;
  }
  const double shift = column.sum / column.weight, centre = origin + shift;
  const double spread = std::sqrt(std::max(column.squares / column.weight - shift * shift, 0.0));
  mean = std::clamp(centre / factor, column.low, column.high);
  deviation = std::min(spread / factor, size);
  if (std::abs(shift) <= kFarthestOrigin * spread || centre == origin) return true;
  origin = centre;
  return false;
}

template <class AddAll>
void summarize_by(AddAll add_all, const Shares& shares, Frames& frames, TotalsTable totals) {
  const auto [out, n] = totals;
  bool is_settled = false;
  for (int pass = 0; pass < kMostPasses && !is_settled; ++pass) {
    add_all();
    is_settled = true;
    for (Index j = 0; j < n; ++j) {
      const Totals column = totals.get(j);
      if (shares.weights) out[j] /= shares.factor;
      write_range(column, out + 3 * n + j, n);
      if (Frame frame = frame_of(frames, j); !settle(column, frame, out[n + j], out[2 * n + j])) {
        frames.resize(n);
        frames[j] = frame;
        is_settled = false;
      }
    }
  }
}

// Each column's first value, if one of the first rows that count has it.
Frames first_values(const NumberMatrix& X, const Shares& shares) {
  Frames frames(X.cols);
  std::vector<Index> rows;
  for (Index i = 0; i < X.rows && std::ssize(rows) < kRowsTriedAsOrigin; ++i) {
    if (shares[i] > 0) rows.push_back(i);
  }
  std::vector<double> buffer(X.cols);
  for (; !rows.empty(); rows.pop_back()) {
    const double* values = X.read({rows.back(), 1, 0, X.cols}, buffer.data());
    for (Index j = 0; j < X.cols; ++j) {
      if (values[j] == values[j]) frames[j].origin = values[j];
    }
  }
  return frames;
}

}  // namespace

void summarize(Job& job, const NumberMatrix& X, const double* weights, double* out) {
  const Shares shares(weights, X.rows);
  Frames frames = first_values(X, shares);
  const auto add = weights ? add_cells<Pass::kWeighted> : add_cells<Pass::kPlain>;
  const TotalsTable table{out, X.cols};
  const auto add_all = [&] {
    const std::vector<Totals> totals = add(job, X, shares, frames);
    for (Index j = 0; j < X.cols; ++j) table.set(j, totals[j]);
  };
  summarize_by(add_all, shares, frames, table);
}

void summarize(Job& job, const SparseMatrix& X, const double* weights, double* out) {
  const Shares shares(weights, X.rows);
  Frames frames;
  const TotalsTable table{out, X.cols};
  summarize_by([&] { add_entries(job, X, shares, frames, table); }, shares, frames, table);
}

void find_ranges(Job& job, const NumberMatrix& X, double* out) {
  const auto totals = add_cells<Pass::kRanges>(job, X, Shares(nullptr, X.rows), {});
  for (Index j = 0; j < X.cols; ++j) write_range(totals[j], out + j, X.cols);
}

}  // namespace brisk::table
