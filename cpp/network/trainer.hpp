// Backpropagation, a whole epoch at a time, in one parallel region and with no allocation.
//
// Threads share out the results of each product, never the terms of one sum, so every weight gets
// the same bits on any number of them. In a large layer a thread keeps the same weights from batch
// to batch, and they stay in its cache.
//
// In a small layer, threads share out the rows, and a gradient would have each fetch the others'
// units. Between distant cores that costs all that the second one gains. So a trainer may sum such
// a gradient over each half of the rows and add the two, which it then does on one thread too.
#pragma once

#include "network/layers.hpp"
#include "network/outputs.hpp"
#include "network/sparse_inputs.hpp"

namespace brisk::network {

struct Optimizer {
  simd::Solver solver;
  double rate;
  double momentum;  // Adam's first decay
  double second_decay;
  double epsilon;
  double l2;  // both penalties are divided by the rows of a batch
  double l1;
  double dropout;
  Index batch_size;
  bool shuffles;
};

enum class Slot { weights, velocity, second_moment, gradient };

template <class T>
class Trainer {
 public:
  // Learns from the listed rows, and leaves the first `n_frozen` layers as they are. Rows count
  // relative to their mean weight, and the loss and its gradient are multiplied by `emphasis`.
  Trainer(const Architecture& architecture, Loss loss, const Examples& examples,
          std::vector<Index> rows, Index n_frozen, double emphasis, Reckoning reckoning,
          bool may_halve);

  Index flat_size() const { return layout_.flat_size(); }
  void write(Slot slot, const T* flat) { layout_.from_flat(flat, state(slot)); }
  void read(Slot slot, T* flat) { layout_.to_flat(state(slot), flat); }
  // Frees a slot's memory. It holds zeros when it is next used.
  void clear(Slot slot) { state_[static_cast<int>(slot)] = {}; }

  // Returns the mean of the batches' penalised losses. `steps` were taken in earlier epochs.
  double run_epoch(Job& job, const Optimizer& optimizer, std::uint64_t seed, Index epoch,
                   Index steps);

  // The same as scikit-learn has it: the caller gives the order of all rows, without dropout, and
  // each batch's loss and penalties are divided by that batch's own weight.
  double run_in_order(Job& job, const Optimizer& optimizer, const Index* order, Index count,
                      Index steps);

  // The mean loss without penalties or dropout. The gradient, if wanted, is left in its slot.
  double evaluate(Job& job, bool wants_gradient);

 private:
  static constexpr Index kAllKept = 1 << 16;
  static constexpr Index kPieceRows = 96;
  static constexpr simd::Step<T> kAddGradient{simd::Solver::gradient, 0, 0, 0, 0, 0, 0};

  // Rows that go through the network together. A larger batch adds up several.
  struct Chunk {
    const Index* rows;
    Index count;
    Index next_count;  // of the rows that follow, which are fetched meanwhile
    double factor;     // of each row's loss in the gradient
    Index batch_rows;
    std::uint64_t dropout_seed;
    double loss_factor = 1;
  };

  // A block of rows of one panel of weights.
  struct Piece {
    Index layer, panel, begin, end;
  };

  struct alignas(64) Sum {
    double value = 0;
  };

  T* state(Slot slot);
  void prepare(Index batch_size, double dropout);
  double run_batches(Job& job, const Optimizer& optimizer, std::uint64_t dropout_seed, Index steps,
                     bool weighs_each_batch);
  bool is_sparse(Index layer) const { return layer == 0 && examples_.X.is_sparse(); }
  static bool has_fewer_weights(Index inputs, Index outputs, Index rows) {
    return inputs * outputs < rows * (inputs + outputs);
  }
  double members_worth_having() const;
  int prepare_team(const Job& job);  // returns its size
  bool is_halved(Index layer) const;
  bool has_halves() const { return !finished_by_[0].empty(); }
  void plan_halves();
  static int half_of(const Team& team) { return 2 * team.rank() / team.size(); }
  T* weights_of(Index layer, int half, const Team& team) {
    return half && team.size() > 1 && is_halved(layer) ? mirror_.data() : state_[0].data();
  }
  double take_sums();
  // The panels of a layer's turned weights that a thread holds. One stays in the cache best, but it
  // takes several to skip the zeros among a rectified layer's deltas.
  Index turned_at_once(Index l) const {
    const bool has_zeros = layout_[l].activation == simd::Activation::relu;
    return has_zeros && layout_[l].outputs <= 1 << 10 ? kPanelsAtOnce : 1;
  }
  Index sums_stride() const { return row_stride<T>(kPanelsAtOnce * layout_.kernels.panel_cols); }

  template <class Work>
  void share_out(const Team& team, Index rows, Index n_panels, Index at_once, Index depth,
                 bool keeps_weights, Work work) const;
  void draw_masks(const Team& team, const Chunk& chunk);
  void gather(const Team& team, const Chunk& chunk);
  void forward(Team& team, const Chunk& chunk);
  void backward(Team& team, const Chunk& chunk);
  simd::Product<T> gradient_of(const Team& team, const Piece& piece, Index first_row,
                               Index n_rows) const;
  double update_piece(Team& team, const Piece& piece, T* weights, Index first_row, Index n_rows,
                      simd::Step<T> step, bool has_carry, const T* sums = nullptr);
  void update_layer(Team& team, const Chunk& chunk, Index l, const simd::Step<T>& step,
                    bool has_carry);
  void update_halves(Team& team, const Chunk& chunk, const simd::Step<T>& step);
  void update(Team& team, const Chunk& chunk, const simd::Step<T>& step, bool has_carry);

  Layout<T> layout_;
  Loss loss_;
  Reckoning reckoning_;
  Examples examples_;
  std::vector<Index> rows_, order_;
  Index n_frozen_;
  bool may_halve_;
  double unit_weight_ = 0;  // of a row that counts as one

  Buffer<T> state_[4];
  // The second half's copy of the halved layers' weights. Stores to lines that another core has
  // only read wait for it one by one, while lines that both write change hands many at a time.
  Buffer<T> mirror_;
  std::vector<Piece> pieces_;
  std::vector<Index> first_piece_;  // of each layer
  // The pieces of halved layers, by the half of the rows that is added last.
  std::vector<Index> finished_by_[2];

  Index chunk_rows_ = 0;
  Index room_rows_ = 0;   // that the buffers hold
  Index keep_below_ = 0;  // a unit is kept if 16 random bits are below this
  std::vector<Buffer<T>> units_, deltas_, masks_, loss_scratch_;
  std::vector<Buffer<T>> scratch_;    // for each thread: turned weights, or sums of gradients
  SparseInputs<T> sparse_inputs_[2];  // for each half of the team, for the same reason as `mirror_`
  std::vector<Sum> losses_, penalties_;
};

}  // namespace brisk::network
