#include "network/trainer.hpp"

#include <cmath>
#include <utility>

#include "runtime/denormals.hpp"
#include "runtime/random.hpp"
#include "runtime/tuning.hpp"

namespace brisk::network {
namespace {

constexpr Index kChunkRows = 256;
constexpr Index kPieceRows = 96;
constexpr Index kAllKept = 1 << 16;

template <class T>
simd::Step<T> step_of(const Optimizer& optimizer, double batch_rows, Index number) {
  double rate = optimizer.rate;
  if (optimizer.solver == simd::Solver::adam) {
    rate *= std::sqrt(1 - std::pow(optimizer.second_decay, number)) /
            (1 - std::pow(optimizer.momentum, number));
  }
  return {optimizer.solver,
          T(rate),
          T(optimizer.momentum),
          T(optimizer.second_decay),
          std::max(T(optimizer.epsilon), std::numeric_limits<T>::min()),
          T(optimizer.l2 / batch_rows),
          T(optimizer.l1 / batch_rows)};
}

template <class T>
constexpr simd::Step<T> kAddGradient{simd::Solver::gradient, 0, 0, 0, 0, 0, 0};

}  // namespace

template <class T>
Trainer<T>::Trainer(const Architecture& architecture, Loss loss, const Examples& examples,
                    std::vector<Index> rows, Index n_frozen, double emphasis, Reckoning reckoning)
    : layout_(architecture),
      loss_(loss),
      reckoning_(reckoning),
      examples_(examples),
      rows_(std::move(rows)),
      n_frozen_(n_frozen) {
  const Index n_layers = layout_.n_layers(), outputs = layout_[n_layers - 1].outputs;
  require(!rows_.empty() && examples.X.cols == layout_[0].inputs, "X does not match the network");
  require(n_frozen >= 0 && n_frozen < n_layers, "the last layer cannot be frozen");
  require(examples.labels ||
              (examples.targets.rows == examples.X.rows && examples.targets.cols == outputs),
          "the targets do not match the network");
  const bool is_softmax = loss == Loss::softmax_entropy;
  require(!is_softmax || examples.labels, "softmax needs a class for each row");
  for (const Index row : rows_) {
    require(row >= 0 && row < examples.X.rows, "a row is out of range");
    require(!is_softmax || (examples.labels[row] >= 0 && examples.labels[row] < outputs),
            "a label is out of range");
    unit_weight_ += examples.weight(row);
  }
  unit_weight_ /= std::ssize(rows_) * emphasis;
  for (Index l = 0; l < n_layers; ++l) {
    first_piece_.push_back(std::ssize(pieces_));
    const Index inputs = layout_[l].inputs, n_blocks = ceil_div(inputs, kPieceRows);
    const Index height = round_up(ceil_div(inputs, n_blocks), 6);
    for (Index p = 0; p < layout_[l].n_panels(); ++p) {
      for (Index begin = 0; begin < inputs; begin += height) {
        pieces_.push_back({l, p, begin, std::min(inputs, begin + height)});
      }
    }
  }
  first_piece_.push_back(std::ssize(pieces_));
  penalties_.resize(pieces_.size());
  losses_.resize(kChunkRows / kLossRows);
}

template <class T>
T* Trainer<T>::state(Slot slot) {
  Buffer<T>& buffer = state_[static_cast<int>(slot)];
  if (buffer.size() == 0) buffer = Buffer<T>(layout_.size(), 0);
  return buffer.data();
}

template <class T>
void Trainer<T>::prepare(Index batch_size, double dropout) {
  const Index n_layers = layout_.n_layers();
  state(Slot::weights);
  take_sums();
  keep_below_ = std::clamp<Index>(std::llround((1 - dropout) * kAllKept), 1, kAllKept);
  chunk_rows_ = ceil_div(batch_size, ceil_div(batch_size, kChunkRows));
  if (is_sparse(0)) {
    require(keep_below_ == kAllKept, "dropout needs dense rows");
    if (sparse_inputs_.most_rows() < chunk_rows_) sparse_inputs_ = {examples_, chunk_rows_};
  }
  const bool has_masks = keep_below_ == kAllKept || !masks_.empty();
  if (chunk_rows_ <= room_rows_ && has_masks) return;

  // Masks are made along with the rest, and whatever throws here leaves nothing half made.
  std::vector<Buffer<T>> units, deltas, masks, transposed, scratch;
  units.emplace_back(is_sparse(0) ? 0 : chunk_rows_ * row_stride<T>(layout_[0].inputs), 0);
  for (Index l = 0; l < n_layers; ++l) {
    const Layer& layer = layout_[l];
    const Index room = chunk_rows_ * row_stride<T>(layer.outputs);
    units.emplace_back(room, 0);
    deltas.emplace_back(room, 0);
    if (keep_below_ < kAllKept) masks.emplace_back(room, 0);
    transposed.emplace_back(
        (l > n_frozen_) * round_up(layer.inputs, layer.panel_cols) * layer.outputs, 0);
  }
  for (Index row = 0; row < chunk_rows_; row += kLossRows) {
    scratch.emplace_back(loss_scratch(layout_[n_layers - 1].outputs), 1);
  }
  units_.swap(units), deltas_.swap(deltas), masks_.swap(masks);
  transposed_.swap(transposed), loss_scratch_.swap(scratch);
  room_rows_ = chunk_rows_;
}

template <class T>
int Trainer<T>::team_size(const Job& job) const {
  const double vectors = static_cast<double>(layout_.flat_size()) / layout_.kernels.lanes;
  const double cycles = vectors * (2.5 * chunk_rows_ + 8);
  return static_cast<int>(
      std::clamp<double>(cycles / tuning::kCyclesWorthATeamMember, 1, job.threads()));
}

template <class T>
double Trainer<T>::take_sums() {
  double total = 0;
  for (Sum& sum : losses_) total += std::exchange(sum.value, 0) / unit_weight_;
  total *= reckoning_.factor;
  for (Sum& sum : penalties_) total += std::exchange(sum.value, 0);
  return total / std::ssize(rows_);
}

// Calls work(panel, begin, end) on this thread's share of a product's results. The threads split
// whichever is larger, the weights or the rows, and all read the other.
template <class T>
template <class Work>
void Trainer<T>::share_out(const Team& team, Index rows, Index n_panels, Index depth,
                           Work work) const {
  const Index cols = n_panels * layout_.kernels.panel_cols;
  if (team.size() == 1 || depth * cols < rows * (depth + cols) || n_panels == 1) {
    for (Index p = 0; p < n_panels; ++p) work(p, team.begin(rows), team.end(rows));
    return;
  }
  const Index end = team.end(n_panels * rows);
  for (Index at = team.begin(n_panels * rows); at < end;) {
    const Index p = at / rows, stop = std::min(end, (p + 1) * rows);
    work(p, at - p * rows, stop - p * rows);
    at = stop;
  }
}

template <class T>
void Trainer<T>::gather(const Team& team, const Chunk& chunk) {
  if (is_sparse(0)) return sparse_inputs_.gather(team, chunk.rows, chunk.count);
  const RealMatrix X = examples_.X;
  const Index stride = row_stride<T>(X.cols), end = team.end(chunk.count);
  for (Index i = team.begin(chunk.count); i < end; ++i) {
    X.copy_row(chunk.rows[i], &units_[0][i * stride]);
    if (keep_below_ == kAllKept) continue;
    Random random(chunk.dropout_seed, chunk.rows[i]);
    const T kept = T(kAllKept) / keep_below_;
    for (Index l = 0; l + 1 < layout_.n_layers(); ++l) {
      T* mask = &masks_[l][i * row_stride<T>(layout_[l].outputs)];
      for (Index j = 0; j < layout_[l].outputs; j += 4) {
        const std::uint64_t bits = random.next();
        for (int k = 0; k < 4; ++k)
          mask[j + k] = kept * (Index(bits >> 16 * k & 0xffff) < keep_below_);
      }
    }
  }
  if (X.row_bytes() > 512) return;
  for (Index i = team.begin(chunk.next_count); i < team.end(chunk.next_count); ++i) {
    const Index row = chunk.rows[chunk.count + i];
    X.prefetch_row(row);
    __builtin_prefetch(examples_.labels ? examples_.labels + row : examples_.targets.row(row));
  }
}

template <class T>
void Trainer<T>::forward(Team& team, const Chunk& chunk) {
  const Index last = layout_.n_layers() - 1;
  gather(team, chunk);
  team.synchronize();
  for (Index l = 0; l <= last; ++l) {
    const T* mask = l < last && keep_below_ < kAllKept ? masks_[l].data() : nullptr;
    share_out(team, chunk.count, layout_[l].n_panels(), layout_[l].inputs,
              [&](Index p, Index begin, Index end) {
                team.checkpoint_after((end - begin) * layout_[l].inputs * 4);
                layout_.forward(l, p, state_[0].data(), units_[l].data(), begin, end,
                                units_[l + 1].data(), mask,
                                is_sparse(l) ? sparse_inputs_.by_row() : nullptr);
              });
    team.synchronize();
  }
  const Index outputs = layout_[last].outputs, stride = row_stride<T>(outputs);
  const Index n_blocks = ceil_div(chunk.count, kLossRows);
  for (Index block = team.begin(n_blocks); block < team.end(n_blocks); ++block) {
    const Index row = block * kLossRows, count = std::min(kLossRows, chunk.count - row);
    losses_[block].value +=
        chunk.loss_factor * differentiate<T>(loss_, examples_, chunk.rows + row, outputs,
                                             {&units_[last + 1][row * stride], count, stride},
                                             chunk.factor, reckoning_.ceiling,
                                             &deltas_[last][row * stride],
                                             loss_scratch_[block].data());
  }
}

template <class T>
void Trainer<T>::backward(Team& team, const Chunk& chunk) {
  const Index last = layout_.n_layers() - 1, side = layout_.kernels.panel_cols;
  for (Index l = last; l > n_frozen_; --l) {
    const Layer& layer = layout_[l];
    const Index n_down = layout_[l - 1].n_panels(), n_squares = n_down * layer.n_panels();
    for (Index square = team.begin(n_squares); square < team.end(n_squares); ++square) {
      const Index p = square / n_down, q = square % n_down;
      layout_.kernels.transpose(&state_[0][layer.panel(p) + q * side * side], side,
                                layout_[l - 1].width(q), layer.width(p),
                                &transposed_[l][(q * layer.outputs + p * side) * side], side);
    }
  }
  team.synchronize();
  for (Index l = last; l > n_frozen_; --l) {
    const Layer& below = layout_[l - 1];
    const Index depth = layout_[l].outputs, above = row_stride<T>(depth);
    const Index stride = row_stride<T>(below.outputs);
    share_out(team, chunk.count, below.n_panels(), depth, [&](Index p, Index begin, Index end) {
      team.checkpoint_after((end - begin) * depth * 4);
      const Index at = begin * stride + p * side;
      const T* mask = keep_below_ < kAllKept ? &masks_[l - 1][at] : nullptr;
      layout_.kernels.backward(
          {&deltas_[l][begin * above], above, 1, &transposed_[l][p * depth * side], side, 0,
           end - begin, below.width(p), depth},
          {&units_[l][at], mask, stride, below.activation, T(keep_below_) / kAllKept},
          &deltas_[l - 1][at]);
    });
    team.synchronize();
  }
}

template <class T>
void Trainer<T>::update(Team& team, const Chunk& chunk, const simd::Step<T>& step, bool has_carry) {
  static constexpr T kOne = 1;
  const bool only_adds = step.solver == simd::Solver::gradient;
  const auto parameters_at = [&](Index at) {
    const auto of = [&](Slot slot) { return &state_[static_cast<int>(slot)][at]; };
    return simd::Parameters<T>{
        of(Slot::weights), of(only_adds ? Slot::gradient : Slot::velocity),
        step.solver == simd::Solver::adam ? of(Slot::second_moment) : nullptr,
        has_carry ? of(Slot::gradient) : nullptr};
  };
  simd::Step<T> unpenalised = step;
  unpenalised.l1 = unpenalised.l2 = 0;
  for (Index l = n_frozen_; l < layout_.n_layers(); ++l) {
    const Layer& layer = layout_[l];
    const Index count = first_piece_[l + 1] - first_piece_[l];
    for (Index i = first_piece_[l] + team.begin(count); i < first_piece_[l] + team.end(count);
         ++i) {
      const auto [_, p, begin, end] = pieces_[i];
      team.checkpoint_after((end - begin) * (chunk.count + 4) * 4);
      simd::Product<T> product{is_sparse(l) ? nullptr : &units_[l][begin],
                               1,
                               row_stride<T>(layer.inputs),
                               &deltas_[l][p * layer.panel_cols],
                               row_stride<T>(layer.outputs),
                               0,
                               end - begin,
                               layer.width(p),
                               chunk.count};
      if (is_sparse(l)) product.sparse_a = sparse_inputs_.by_column() + begin;
      const double penalty = layout_.kernels.update(
          product, step, parameters_at(layer.panel(p) + begin * layer.panel_cols));
      // The penalties were divided by the batch's rows, and count once for each of them.
      penalties_[i].value += penalty * chunk.batch_rows;
      if (begin > 0) continue;
      product.a = &kOne, product.sparse_a = nullptr, product.a_depth_stride = 0, product.rows = 1;
      layout_.kernels.update(product, unpenalised, parameters_at(layer.bias(p)));
    }
  }
  team.synchronize();
}

template <class T>
double Trainer<T>::run_epoch(Job& job, const Optimizer& optimizer, std::uint64_t seed, Index epoch,
                             Index steps) {
  Random random(seed, epoch);
  const std::uint64_t dropout_seed = random.next();
  order_ = rows_;
  if (optimizer.shuffles) random.shuffle(order_.data(), std::ssize(order_));
  return run_batches(job, optimizer, dropout_seed, steps, false);
}

template <class T>
double Trainer<T>::run_in_order(Job& job, const Optimizer& optimizer, const Index* order,
                                Index count, Index steps) {
  require(count == std::ssize(rows_), "the order must list all rows");
  order_.resize(count);
  for (Index i = 0; i < count; ++i) {
    require(order[i] >= 0 && order[i] < count, "a row is out of range");
    order_[i] = rows_[order[i]];
  }
  return run_batches(job, optimizer, 0, steps, true);
}

template <class T>
double Trainer<T>::run_batches(Job& job, const Optimizer& optimizer, std::uint64_t dropout_seed,
                               Index steps, bool weighs_each_batch) {
  const Index n_rows = std::ssize(rows_), batch_size = std::min(optimizer.batch_size, n_rows);
  require(batch_size > 0, "a batch needs rows");
  prepare(batch_size, optimizer.dropout);
  state(Slot::velocity);
  if (optimizer.solver == simd::Solver::adam) state(Slot::second_moment);
  if (batch_size > chunk_rows_) std::fill_n(state(Slot::gradient), layout_.size(), 0);

  job.as_team(team_size(job), [&](Team& team) {
    const FlushDenormals flush;
    for (Index start = 0, number = steps + 1; start < n_rows; start += batch_size, ++number) {
      const Index stop = std::min(n_rows, start + batch_size);
      double own_weight = 0;
      for (Index i = start; weighs_each_batch && i < stop; ++i)
        own_weight += examples_.weight(order_[i]);
      const double usual_weight = unit_weight_ * (stop - start);
      const double weight = weighs_each_batch ? own_weight : usual_weight;
      const simd::Step<T> step =
          step_of<T>(optimizer, weighs_each_batch ? weight : stop - start, number);
      for (Index row = start; row < stop; row += chunk_rows_) {
        const Index end = std::min(stop, row + chunk_rows_);
        const Chunk chunk{&order_[row],         end - row,    std::min(chunk_rows_, n_rows - end),
                          1 / weight,           stop - start, dropout_seed,
                          usual_weight / weight};
        forward(team, chunk);
        backward(team, chunk);
        update(team, chunk, end == stop ? step : kAddGradient<T>, end == stop && row > start);
      }
    }
  });
  return take_sums();
}

template <class T>
double Trainer<T>::evaluate(Job& job, bool wants_gradient) {
  const Index n_rows = std::ssize(rows_);
  prepare(n_rows, 0);
  if (wants_gradient) std::fill_n(state(Slot::gradient), layout_.size(), 0);
  job.as_team(team_size(job), [&](Team& team) {
    const FlushDenormals flush;
    for (Index row = 0; row < n_rows; row += chunk_rows_) {
      const Chunk chunk{&rows_[row], std::min(chunk_rows_, n_rows - row),
                        0,           1 / (unit_weight_ * n_rows),
                        n_rows,      0};
      forward(team, chunk);
      if (!wants_gradient) continue;
      backward(team, chunk);
      update(team, chunk, kAddGradient<T>, false);
    }
  });
  return take_sums();
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace brisk::network
