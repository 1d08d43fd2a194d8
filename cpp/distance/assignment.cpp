#include "distance/assignment.hpp"

#include <numeric>
#include <utility>

namespace brisk::distance {
namespace {

constexpr std::int32_t kUnknown = -1;

std::int32_t root_above(std::int32_t squared) {
  return static_cast<std::int32_t>(std::sqrt(static_cast<float>(squared)) + 1.01f);
}

std::int32_t root_below(std::int32_t squared) {
  return static_cast<std::int32_t>(std::sqrt(static_cast<float>(squared)) - 0.01f);
}

double tile_cycles(Index cols, Index n_centres) {
  return 40 + (n_centres + 8) * (cols / 30.0 + 0.3);
}

}  // namespace

GriddedRows::GriddedRows(Job& job, const RealMatrix& real_rows, bool use_grid) : real(real_rows) {
  if (!use_grid || real.cols > kMostGridCols) return;
  grid.emplace(real);
  quantized = grid->quantize(job, real);
}

Bounds Assignment::best_bounds(const RealMatrix& rows, Index n_centres) {
  // A bound per centre pays when reading it is much cheaper than the product it saves.
  const double bytes = 2.0 * n_centres * rows.rows;
  const bool fits = bytes <= std::max(0.75 * rows.row_bytes() * rows.rows, 64e6);
  return rows.cols >= 96 && n_centres >= 8 && fits ? Bounds::per_centre : Bounds::gap;
}

Assignment::Assignment(const GriddedRows& rows, Index n_centres, Bounds bounds,
                       std::int32_t* labels)
    : rows_(rows),
      n_centres_(n_centres),
      bounds_(rows.grid ? bounds : Bounds::none),
      labels_(labels),
      drifts_(n_centres),
      gap_losses_(n_centres),
      state_(bounds_ == Bounds::none ? 0 : rows.real.rows),
      lower_(bounds_ == Bounds::per_centre ? rows.real.rows * n_centres : 0) {}

void Assignment::relabel(Index row, std::int32_t label) {
  labels_[row] = label;
  if (bounds_ != Bounds::none) state_[row] = kUnknown;
}

void Assignment::take_centres(Job& job, Matrix<const double> centres) {
  centres_ = centres;
  if (!rows_.grid) return;
  GridRows moved =
      rows_.grid->quantize(job, RealMatrix::of(centres.data, n_centres_, centres.cols));
  if (!is_first_) {
    std::uint16_t longest = 0, second = 0;
    for (Index c = 0; c < n_centres_; ++c) {
      const std::int32_t squared = moved.squared_distance(c, grid_centres_, c);
      drifts_[c] = squared == 0 ? 0 : static_cast<std::uint16_t>(root_above(squared));
      second = std::max(second, std::min(longest, drifts_[c]));
      longest = std::max(longest, drifts_[c]);
    }
    for (Index c = 0; c < n_centres_; ++c) {
      const bool is_inside = rows_.grid->is_inside(moved.norm(c));
      gap_losses_[c] =
          is_inside ? drifts_[c] + (drifts_[c] == longest ? second : longest) : 1 << 20;
    }
  }
  grid_centres_ = std::move(moved);
  panels_ = GridPanels(grid_centres_);
  // Unused lanes score worse than any centre, and adding a row's norm to that does not overflow.
  centre_norms_.assign(panels_.padded_rows(), 1'610'000'000);
  lead_offsets_.assign(n_centres_ + kGridTileRows, simd::kWorstLeadScore);
  for (Index c = 0; c < n_centres_; ++c) {
    centre_norms_[c] = grid_centres_.norm(c);
    lead_offsets_[c] = -(grid_centres_.norm(c) / 2);
  }
}

// One thread's work on a range of rows.
class Assignment::Pass {
 public:
  Pass(Assignment& owner, std::vector<Move>& moves)
      : self_(owner),
        rows_(owner.rows_.quantized),
        kernels_(simd::kernels().grid),
        moves_(moves),
        margin_(owner.rows_.grid ? static_cast<std::int32_t>(2 * owner.rows_.grid->slack()) + 1
                                 : 0),
        scores_(kGridTileRows * owner.panels_.padded_rows()),
        listed_(owner.n_centres_ + 1),
        most_products_(2 + static_cast<Index>(tile_cycles(rows_.cols(), owner.n_centres_) /
                                              (45 + rows_.cols() / 10.0))) {}

  void run(Index begin, Index end) {
    if (!self_.rows_.grid) {
      std::iota(listed_.data(), listed_.data() + self_.n_centres_, 0);
      for (Index row = begin; row < end; ++row) {
        set_label(row, nearest_listed(row, 0, measure(row, 0), self_.n_centres_));
      }
      return;
    }
    Buffer<Index> pending(end - begin + 2 * simd::kLeadRows);
    Index n_pending = list_doubtful(begin, end, pending.data());
    if (n_pending > 0 && self_.bounds_ != Bounds::per_centre &&
        rows_.cols() <= simd::kMostLeadCols) {
      n_pending = take_clear_leads(pending.data(), n_pending);
    }
    const Index n_settled = std::ssize(moves_);
    for (Index i = 0; i < n_pending; i += kGridTileRows) {
      // Rows that are far apart defeat the hardware's prefetcher.
      for (Index next = i + 2 * kGridTileRows; next < std::min(n_pending, i + 3 * kGridTileRows);
           ++next) {
        __builtin_prefetch(rows_.row(pending[next]));
      }
      compare_with_all(&pending[i], std::min(kGridTileRows, n_pending - i));
    }
    // The order of the moves is the order of the sums, so it must not depend on the bounds.
    std::inplace_merge(moves_.begin(), moves_.begin() + n_settled, moves_.end(),
                       [](const Move& a, const Move& b) { return a.row < b.row; });
  }

 private:
  // Lists the rows that their bounds do not settle.
  Index list_doubtful(Index begin, Index end, Index* pending) {
    Index count = 0;
    const auto list_unless = [&](auto is_settled) {
      for (Index row = begin; row < end; ++row) {
        pending[count] = row;
        count += !is_settled(row);
      }
    };
    if (self_.is_first_ || self_.bounds_ == Bounds::none) {
      list_unless([](Index) { return false; });
    } else if (self_.bounds_ == Bounds::per_centre) {
      list_unless([&](Index row) { return settles(row); });
    } else {
      list_unless(
          [leads = self_.state_.data(), losses = self_.gap_losses_.data(),
           labels = self_.labels_](Index row) { return (leads[row] -= losses[labels[row]]) > 0; });
    }
    return count;
  }

  // Labels the rows whose nearest centre is beyond doubt, and keeps the others in the list, which
  // has room for two more batches.
  Index take_clear_leads(Index* pending, Index count) {
    using simd::kLeadRows;
    std::fill_n(pending + count, 2 * kLeadRows, pending[count - 1]);
    simd::LeadQuery query{rows_.row(0),
                          rows_.norms(),
                          nullptr,
                          self_.grid_centres_.row(0),
                          self_.lead_offsets_.data(),
                          self_.n_centres_,
                          rows_.stride(),
                          self_.rows_.grid->inside_norm()};
    // Locals, which the compiler need not read again after each store.
    std::int32_t *const labels = self_.labels_, *const state = self_.state_.data();
    const std::int32_t *const centre_norms = self_.centre_norms_.data(), margin = margin_;
    const bool keeps_leads = self_.bounds_ == Bounds::gap;
    Index n_left = 0;
    for (Index first = 0; first < count; first += kLeadRows) {
      std::int32_t nearest[kLeadRows], leads[kLeadRows];
      query.chosen = pending + first;
      kernels_.leads(query, nearest, leads);
      Move moves[kLeadRows];
      Index n_moves = 0;
      for (Index i = 0, taken = std::min(kLeadRows, count - first); i < taken; ++i) {
        __builtin_prefetch(query.rows + pending[first + kLeadRows + i] * query.stride, 0, 2);
        const Index row = pending[first + i];
        const std::int32_t lead = leads[i] - margin, label = nearest[i];
        if (lead <= 0 || centre_norms[label] >= query.inside_norm) {
          pending[n_left++] = row;
          continue;
        }
        if (keeps_leads) state[row] = lead;
        const std::int32_t from = std::exchange(labels[row], label);
        moves[n_moves] = {row, from};
        n_moves += from != label;
      }
      if (!self_.is_first_) moves_.insert(moves_.end(), moves, moves + n_moves);
    }
    return n_left;
  }

  // Finds the label from the row's bounds and a few products, unless it would take too many.
  bool settles(Index row) {
    if (self_.state_[row] < 0) return false;
    const Index n_centres = self_.n_centres_;
    std::uint16_t* lower = &self_.lower_[row * n_centres];
    std::int32_t best = self_.labels_[row];
    std::int32_t upper = self_.state_[row] + self_.drifts_[best];
    const Index n_listed = kernels_.decay_bounds(lower, self_.drifts_.data(), n_centres,
                                                 upper + margin_, listed_.data());
    if (n_listed > 1) {
      const auto tighten = [&](std::int32_t centre) {
        const std::int32_t squared = rows_.squared_distance(row, self_.grid_centres_, centre);
        lower[centre] = static_cast<std::uint16_t>(root_below(squared));
        return root_above(squared);
      };
      const std::int32_t old = best;
      upper = tighten(old);
      if (keep_listed(lower, n_listed, upper) > most_products_) return false;
      for (Index i = 0; i < n_kept_; ++i) {
        const std::int32_t centre = listed_[i];
        if (centre == old || lower[centre] > upper + margin_) continue;
        if (const std::int32_t distance = tighten(centre); distance < upper) {
          upper = distance;
          best = centre;
        }
      }
      if (!is_inside(best)) return false;
      if (keep_listed(lower, n_kept_, upper) > 1) {
        best = nearest_listed(row, best, measure(row, best), n_kept_);
        upper = tighten(best);
      }
    }
    if (!is_inside(best)) return false;
    self_.state_[row] = upper;
    set_label(row, best);
    return true;
  }

  Index keep_listed(const std::uint16_t* lower, Index n_listed, std::int32_t upper) {
    Index kept = 0;
    for (Index i = 0; i < n_listed; ++i) {
      listed_[kept] = listed_[i];
      kept += lower[listed_[i]] <= upper + margin_;
    }
    return n_kept_ = kept;
  }

  void compare_with_all(const Index* tile_rows, Index count) {
    const std::int16_t* tile[kGridTileRows];
    for (Index i = 0; i < kGridTileRows; ++i)
      tile[i] = rows_.row(tile_rows[std::min(i, count - 1)]);
    const GridPanels& panels = self_.panels_;
    const Index width = panels.padded_rows();
    simd::NearestTwo nearest[kGridTileRows];
    kernels_.scores(tile, panels.panel(0), panels.count(), self_.centre_norms_.data(),
                    scores_.data());
    kernels_.nearest_two(scores_.data(), width, nearest);

    for (Index i = 0; i < count; ++i) {
      const Index row = tile_rows[i];
      const std::int32_t norm = rows_.norm(row);
      const std::int32_t* scores = &scores_[i * width];
      const bool row_is_inside = self_.rows_.grid->is_inside(norm);
      std::int32_t best = nearest[i].index;
      std::int32_t lead =
          root_below(nearest[i].second + norm) - root_above(nearest[i].least + norm) - margin_;
      if (lead <= 0 || !row_is_inside || !is_inside(best)) {
        best = verify(row, best, scores);
        lead = kUnknown;
      }
      set_label(row, best);
      if (self_.bounds_ == Bounds::gap) self_.state_[row] = lead;
      if (self_.bounds_ == Bounds::per_centre) {
        kernels_.root_bounds(scores, norm, self_.n_centres_, &self_.lower_[row * self_.n_centres_]);
        self_.state_[row] = row_is_inside ? root_above(scores[best] + norm) : kUnknown;
      }
    }
  }

  // Uses only the bound that holds outside the grid's ball too.
  std::int32_t verify(Index row, std::int32_t guess, const std::int32_t* scores) {
    const double distance = measure(row, guess);
    const std::int32_t limit = squared_reach(self_.rows_.grid->reach(distance)) - rows_.norm(row);
    Index n_listed = 0;
    for (std::int32_t centre = 0; centre < self_.n_centres_; ++centre) {
      listed_[n_listed] = centre;
      n_listed += scores[centre] <= limit;
    }
    return nearest_listed(row, guess, distance, n_listed);
  }

  std::int32_t nearest_listed(Index row, std::int32_t guess, double least, Index n_listed) {
    std::int32_t best = guess;
    for (Index i = 0; i < n_listed; ++i) {
      const std::int32_t centre = listed_[i];
      if (centre == guess) continue;
      const double distance = measure(row, centre);
      if (distance < least || (distance == least && centre < best)) {
        least = distance;
        best = centre;
      }
    }
    return best;
  }

  double measure(Index row, std::int32_t centre) const {
    return euclidean_distance(self_.centres_.row(centre), self_.rows_.real, row);
  }

  bool is_inside(std::int32_t centre) const {
    return self_.rows_.grid->is_inside(self_.centre_norms_[centre]);
  }

  void set_label(Index row, std::int32_t label) {
    std::int32_t& current = self_.labels_[row];
    if (!self_.is_first_ && current != label) moves_.push_back({row, current});
    current = label;
  }

  Assignment& self_;
  const GridRows& rows_;
  const simd::GridKernels& kernels_;
  std::vector<Move>& moves_;
  // A centre that is farther on the grid by more than this is truly farther.
  const std::int32_t margin_;
  Buffer<std::int32_t> scores_;
  Buffer<std::int32_t> listed_;
  // More single products than this cost more than comparing with all centres in tiles.
  const Index most_products_;
  Index n_kept_ = 0;
};

const std::vector<Move>& Assignment::update(Job& job, Matrix<const double> centres) {
  take_centres(job, centres);
  const Index n_rows = rows_.real.rows;
  const double cycles = tile_cycles(centres.cols, n_centres_) * (rows_.grid ? 1 : 10);
  const Index step = round_up(std::max<Index>(items_per_task(cycles / 2), 48), kGridTileRows);
  task_moves_.resize(ceil_div(n_rows, step));
  job.for_ranges(n_rows, step, cycles / 2, [&](Index begin, Index end, int) {
    std::vector<Move> moves;
    Pass(*this, moves).run(begin, end);
    task_moves_[begin / step] = std::move(moves);
  });
  is_first_ = false;
  moves_.clear();
  for (const auto& moves : task_moves_) moves_.insert(moves_.end(), moves.begin(), moves.end());
  return moves_;
}

void nearest_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres,
                     std::int32_t* labels) {
  require(rows.cols == centres.cols && centres.rows > 0, "the centres have the wrong shape");
  // Blocks keep the grid form small, and each block's grid suits its own rows.
  const Index step = std::max<Index>(4096, (1 << 23) / rows.cols);
  for (Index begin = 0; begin < rows.rows; begin += step) {
    const RealMatrix block = rows.slice(begin, std::min(rows.rows, begin + step));
    const GriddedRows gridded(job, block, block.rows > 8 && block.rows * centres.rows > 4000);
    Assignment(gridded, centres.rows, Bounds::none, labels + begin).update(job, centres);
  }
}

void squared_distances_to_centres(Job& job, const RealMatrix& rows, Matrix<const double> centres,
                                  const std::int32_t* labels, double* squared) {
  const double cycles = 15 + 0.5 * rows.cols;
  job.for_ranges(rows.rows, items_per_task(cycles), cycles, [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) {
      squared[row] = squared_distance(centres.row(labels[row]), rows, row);
    }
  });
}

}  // namespace brisk::distance
