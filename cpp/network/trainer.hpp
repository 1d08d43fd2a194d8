// Backpropagation, a whole epoch at a time, in one parallel region and with no allocation.
//
// Threads share out the results of each product, never the terms of one sum, so every weight gets
// the same bits on any number of them. In a large layer a thread keeps the same weights from batch
// to batch, and they stay in its cache.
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
          std::vector<Index> rows, Index n_frozen, double emphasis, Reckoning reckoning);

  Index flat_size() const { return layout_.flat_size(); }
  void write(Slot slot, const T* flat) { layout_.from_flat(flat, state(slot)); }
  void read(Slot slot, T* flat) { layout_.to_flat(state(slot), flat); }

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
  bool is_sparse(Index layer) const { return layer == 0 && examples_.compressed.starts; }
  int team_size(const Job& job) const;
  double take_sums();

  template <class Work>
  void share_out(const Team& team, Index rows, Index n_panels, Index depth, Work work) const;
  void gather(const Team& team, const Chunk& chunk);
  void forward(Team& team, const Chunk& chunk);
  void backward(Team& team, const Chunk& chunk);
  void update(Team& team, const Chunk& chunk, const simd::Step<T>& step, bool has_carry);

  Layout<T> layout_;
  Loss loss_;
  Reckoning reckoning_;
  Examples examples_;
  std::vector<Index> rows_, order_;
  Index n_frozen_;
  double unit_weight_ = 0;  // of a row that counts as one

  Buffer<T> state_[4];
  std::vector<Piece> pieces_;
  std::vector<Index> first_piece_;  // of each layer

  Index chunk_rows_ = 0;
  Index room_rows_ = 0;   // that the buffers hold
  Index keep_below_ = 0;  // a unit is kept if 16 random bits are below this
  std::vector<Buffer<T>> units_, deltas_, masks_, transposed_, loss_scratch_;
  SparseInputs<T> sparse_inputs_;
  std::vector<Sum> losses_, penalties_;
};

}  // namespace brisk::network
