#include "network/trainer.hpp"

#include <cmath>
#include <utility>

#include "runtime/denormals.hpp"
#include "runtime/random.hpp"
#include "runtime/tuning.hpp"

namespace brisk::network {
namespace {

constexpr Index kChunkRows = 256;
// With more, a chunk takes hundreds of megabytes, which only a gradient repays.
constexpr Index kManyOutputs = 1 << 16;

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

}  // namespace

template <class T>
Trainer<T>::Trainer(const Architecture& architecture, Loss loss, const Examples& examples,
                    std::vector<Index> rows, Index n_frozen, double emphasis, Reckoning reckoning,
                    bool may_halve)
    : layout_(architecture),
      loss_(loss),
      reckoning_(reckoning),
      examples_(examples),
      rows_(std::move(rows)),
      n_frozen_(n_frozen),
      may_halve_(may_halve) {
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
  plan_halves();
  const bool has_masks = keep_below_ == kAllKept || !masks_.empty();
  if (chunk_rows_ <= room_rows_ && has_masks) return;

  // Masks are made along with the rest, and whatever throws here leaves nothing half made.
  std::vector<Buffer<T>> units, deltas, masks, scratch;
  units.emplace_back(is_sparse(0) ? 0 : chunk_rows_ * row_stride<T>(layout_[0].inputs), 0);
  for (Index l = 0; l < n_layers; ++l) {
    const Layer& layer = layout_[l];
    const Index room = chunk_rows_ * row_stride<T>(layer.outputs);
    units.emplace_back(room, 0);
    deltas.emplace_back(room, 0);
    if (keep_below_ < kAllKept) masks.emplace_back(room, 0);
  }
  for (Index row = 0; row < chunk_rows_; row += kLossRows) {
    scratch.emplace_back(loss_scratch(loss_, layout_[n_layers - 1].outputs), 1);
  }
  units_.swap(units), deltas_.swap(deltas), masks_.swap(masks);
  loss_scratch_.swap(scratch);
  room_rows_ = chunk_rows_;
}

template <class T>
double Trainer<T>::members_worth_having() const {
  const double vectors = static_cast<double>(layout_.flat_size()) / layout_.kernels.lanes;
  return vectors * (2.5 * chunk_rows_ + 8) / tuning::kCyclesWorthATeamMember;
}

template <class T>
int Trainer<T>::prepare_team(const Job& job) {
  const int size = static_cast<int>(std::clamp<double>(members_worth_having(), 1, job.threads()));
  for (int half = 0; is_sparse(0) && half < std::min(size, 2); ++half) {
    SparseInputs<T>& inputs = sparse_inputs_[half];
    if (inputs.most_rows() < chunk_rows_) inputs = {examples_.X.sparse(), chunk_rows_};
  }
  Index room = kPieceRows * sums_stride();
  for (Index l = n_frozen_ + 1; l < layout_.n_layers(); ++l) {
    const Index panels = std::min(layout_[l - 1].n_panels(), turned_at_once(l));
    room = std::max(room, panels * layout_[l].outputs * layout_.kernels.panel_cols);
  }
  while (std::ssize(scratch_) < size) scratch_.emplace_back(room);
  for (Index l = 0; size > 1 && l < layout_.n_layers(); ++l) {
    if (!is_halved(l)) continue;
    const Index start = layout_[l].start;
    std::copy_n(&state_[0][start], layout_[l].end() - start,
                mirror_.ensure(layout_.size()) + start);
  }
  return size;
}

// A wide first layer is left whole, so that it gets the same bits from sparse rows.
template <class T>
bool Trainer<T>::is_halved(Index l) const {
  const Layer& layer = layout_[l];
  if (!may_halve_ || is_sparse(l) || (l == 0 && layer.inputs > kPieceRows)) return false;
  return members_worth_having() >= 2 && has_fewer_weights(layer.inputs, layer.outputs, chunk_rows_);
}

template <class T>
void Trainer<T>::plan_halves() {
  Index loads[2] = {};
  finished_by_[0].clear(), finished_by_[1].clear();
  for (Index i = std::ssize(pieces_) - 1; i >= first_piece_[n_frozen_]; --i) {
    const auto [l, p, begin, end] = pieces_[i];
    if (!is_halved(l)) continue;
    const int half = loads[1] < loads[0];
    finished_by_[half].push_back(i);
    loads[half] += (end - begin) * round_up(layout_[l].width(p), layout_.kernels.lanes);
  }
}

template <class T>
double Trainer<T>::take_sums() {
  double total = 0;
  for (Sum& sum : losses_) total += std::exchange(sum.value, 0) / unit_weight_;
  total *= reckoning_.factor;
  for (Sum& sum : penalties_) total += std::exchange(sum.value, 0);
  return total / std::ssize(rows_);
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
  if (batch_size > chunk_rows_ || has_halves())
    std::fill_n(state(Slot::gradient), layout_.size(), 0);

  job.as_team(prepare_team(job), [&](Team& team) {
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
        update(team, chunk, end == stop ? step : kAddGradient, end == stop && row > start);
      }
    }
  });
  return take_sums();
}

template <class T>
double Trainer<T>::evaluate(Job& job, bool wants_gradient) {
  const Index n_rows = std::ssize(rows_);
  const Index outputs = layout_[layout_.n_layers() - 1].outputs;
  const bool is_cramped = !wants_gradient && outputs > kManyOutputs;
  prepare(is_cramped ? std::min(n_rows, kLossRows) : n_rows, 0);
  if (wants_gradient) std::fill_n(state(Slot::gradient), layout_.size(), 0);
  job.as_team(prepare_team(job), [&](Team& team) {
    const FlushDenormals flush;
    for (Index row = 0; row < n_rows; row += chunk_rows_) {
      const Chunk chunk{&rows_[row], std::min(chunk_rows_, n_rows - row),
                        0,           1 / (unit_weight_ * n_rows),
                        n_rows,      0};
      forward(team, chunk);
      if (!wants_gradient) continue;
      backward(team, chunk);
      update(team, chunk, kAddGradient, false);
    }
  });
  return take_sums();
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace brisk::network
