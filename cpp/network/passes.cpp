// One chunk's way through the network and back, as each thread of the trainer's team takes it.
#include "network/trainer.hpp"
#include "runtime/random.hpp"

namespace brisk::network {

// Calls work(panel, n_panels, begin, end) on this thread's share of a product's results. The
// threads split whichever is larger, the weights or the rows, and all read the other.
template <class T>
template <class Work>
void Trainer<T>::share_out(const Team& team, Index rows, Index n_panels, Index at_once, Index depth,
                           bool keeps_weights, Work work) const {
  const Index cols = n_panels * layout_.kernels.panel_cols;
  const bool by_rows = !keeps_weights && has_fewer_weights(depth, cols, rows);
  if (team.size() == 1 || by_rows || n_panels == 1) {
    for (Index p = 0; p < n_panels; p += at_once) {
      work(p, std::min(at_once, n_panels - p), team.begin(rows), team.end(rows));
    }
    return;
  }
  const Index end = team.end(n_panels * rows);
  for (Index at = team.begin(n_panels * rows); at < end;) {
    const Index p = at / rows, stop = std::min(end, (p + 1) * rows);
    const Index count = at > p * rows ? 1 : std::clamp<Index>((end - at) / rows, 1, at_once);
    work(p, count, at - p * rows, stop - p * rows);
    at = stop + (count - 1) * rows;
  }
}

template <class T>
void Trainer<T>::draw_masks(const Team& team, const Chunk& chunk) {
  const T kept = T(kAllKept) / keep_below_;
  for (Index i = team.begin(chunk.count), end = team.end(chunk.count); i < end; ++i) {
    Random random(chunk.dropout_seed, chunk.rows[i]);
    for (Index l = 0; l + 1 < layout_.n_layers(); ++l) {
      T* mask = &masks_[l][i * row_stride<T>(layout_[l].outputs)];
      for (Index j = 0; j < layout_[l].outputs; j += 4) {
        const std::uint64_t bits = random.next();
        for (int k = 0; k < 4; ++k)
          mask[j + k] = kept * (Index(bits >> 16 * k & 0xffff) < keep_below_);
      }
    }
  }
}

template <class T>
void Trainer<T>::gather(const Team& team, const Chunk& chunk) {
  if (is_sparse(0)) {
    const int half = half_of(team), n_first = (team.size() + 1) / 2;
    const int rank = team.rank() - half * n_first, size = half ? team.size() - n_first : n_first;
    return sparse_inputs_[half].gather(rank, size, chunk.rows, chunk.count);
  }
  const RealMatrix X = examples_.X.dense(), targets = examples_.targets.dense();
  const Index stride = row_stride<T>(X.cols), end = team.end(chunk.count);
  for (Index i = team.begin(chunk.count); i < end; ++i) {
    X.copy_row(chunk.rows[i], &units_[0][i * stride]);
  }
  if (X.row_bytes() > 512) return;
  for (Index i = team.begin(chunk.next_count); i < team.end(chunk.next_count); ++i) {
    const Index row = chunk.rows[chunk.count + i];
    X.prefetch_row(row);
    __builtin_prefetch(examples_.labels ? examples_.labels + row : targets.row(row));
  }
}

template <class T>
void Trainer<T>::forward(Team& team, const Chunk& chunk) {
  const Index last = layout_.n_layers() - 1;
  gather(team, chunk);
  if (keep_below_ < kAllKept) draw_masks(team, chunk);
  team.synchronize();
  for (Index l = 0; l <= last; ++l) {
    const T* weights = weights_of(l, half_of(team), team);
    const T* mask = l < last && keep_below_ < kAllKept ? masks_[l].data() : nullptr;
    // Every thread reads all of a wide X for the gradient anyway, so it need not fetch weights too.
    const bool keeps_weights = l == 0 && !is_halved(l) && layout_[l].inputs > 2 * chunk.count;
    share_out(team, chunk.count, layout_[l].n_panels(), layout_[l].panels_at_once(),
              layout_[l].inputs, keeps_weights, [&](Index p, Index count, Index begin, Index end) {
                team.checkpoint_after(count * (end - begin) * layout_[l].inputs * 4);
                layout_.forward(l, p, count, weights, units_[l].data(), begin, end,
                                units_[l + 1].data(), mask,
                                is_sparse(l) ? sparse_inputs_[half_of(team)].by_row() : nullptr);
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
  // Each thread turns the weights that it needs, which costs less than fetching another's.
  T* const transposed = scratch_[team.rank()].data();
  team.synchronize();
  for (Index l = last; l > n_frozen_; --l) {
    const Layer &layer = layout_[l], &below = layout_[l - 1];
    const T* weights = weights_of(l, half_of(team), team);
    const Index depth = layer.outputs, above = row_stride<T>(depth);
    const Index stride = row_stride<T>(below.outputs);
    const auto turn_panel = [&](Index p, T* out) {
      // Columns that only fill up a panel must get no gradient.
      if (below.width(p) < side) std::fill_n(out, depth * side, 0);
      for (Index q = 0; q < layer.n_panels(); ++q) {
        layout_.kernels.transpose(weights + layer.panel(q) + p * side * side, side, below.width(p),
                                  layer.width(q), out + q * side * side, side);
      }
    };
    const Index at_once = chunk.count < simd::kLeastToSkipZeros ? 1 : turned_at_once(l);
    share_out(
        team, chunk.count, below.n_panels(), at_once, depth, false,
        [&](Index p, Index count, Index begin, Index end) {
          if (begin == end) return;
          team.checkpoint_after(count * (end - begin) * depth * 4);
          for (Index i = 0; i < count; ++i) turn_panel(p + i, transposed + i * depth * side);
          const Index at = begin * stride + p * side;
          const T* mask = keep_below_ < kAllKept ? &masks_[l - 1][at] : nullptr;
          simd::Product<T> product{
              &deltas_[l][begin * above], above, 1, transposed, side, depth * side, end - begin,
              below.width(p, count),      depth};
          layout_.skip_zeros(product, &deltas_[l - 1][at], stride);
          layout_.kernels.backward(
              product, {&units_[l][at], mask, stride, below.activation, T(keep_below_) / kAllKept},
              &deltas_[l - 1][at]);
        });
    team.synchronize();
  }
}

template <class T>
inline simd::Product<T> Trainer<T>::gradient_of(const Team& team, const Piece& piece,
                                                Index first_row, Index n_rows) const {
  const auto [l, p, begin, end] = piece;
  const Layer& layer = layout_[l];
  const Index in_stride = row_stride<T>(layer.inputs), stride = row_stride<T>(layer.outputs);
  return {is_sparse(l) ? nullptr : &units_[l][first_row * in_stride + begin],
          1,
          in_stride,
          &deltas_[l][first_row * stride + p * layer.panel_cols],
          stride,
          layer.panel_cols,
          end - begin,
          layer.width(p),
          n_rows,
          nullptr,
          is_sparse(l) ? sparse_inputs_[half_of(team)].by_column() + begin : nullptr};
}

// Returns the piece's penalty. `sums` is the gradient of its weights, if that is known.
template <class T>
double Trainer<T>::update_piece(Team& team, const Piece& piece, T* weights, Index first_row,
                                Index n_rows, simd::Step<T> step, bool has_carry, const T* sums) {
  static constexpr T kOne = 1;
  const bool only_adds = step.solver == simd::Solver::gradient;
  const auto parameters_at = [&](Index at) {
    const auto of = [&](Slot slot) { return &state_[static_cast<int>(slot)][at]; };
    return simd::Parameters<T>{
        weights + at, of(only_adds ? Slot::gradient : Slot::velocity),
        step.solver == simd::Solver::adam ? of(Slot::second_moment) : nullptr,
        has_carry ? of(Slot::gradient) : nullptr};
  };
  const auto [l, p, begin, end] = piece;
  const Layer& layer = layout_[l];
  team.checkpoint_after((end - begin) * (n_rows + 4) * 4);
  simd::Product<T> product = gradient_of(team, piece, first_row, n_rows);
  const simd::Parameters<T> panel = parameters_at(layer.panel(p) + begin * layer.panel_cols);
  const double penalty =
      sums ? layout_.kernels.update(layout_.summed(product, sums, sums_stride()), step, panel)
           : layout_.kernels.update(product, step, panel);
  if (begin == 0) {
    product.a = &kOne, product.sparse_a = nullptr, product.a_depth_stride = 0, product.rows = 1;
    step.l1 = step.l2 = 0;
    layout_.kernels.update(product, step, parameters_at(layer.bias(p)));
  }
  return penalty;
}

// Each half of the rows adds its gradient to the pieces that the other half finishes, and then
// finishes its own. The new weights go back the same way, through the gradient's slot.
template <class T>
void Trainer<T>::update_halves(Team& team, const Chunk& chunk, const simd::Step<T>& step) {
  const auto for_pieces = [&](bool are_own, auto work) {
    const Index bounds[] = {0, chunk.count / 2, chunk.count};
    for (int half = 0; half < 2; ++half) {
      const std::vector<Index>& pieces = finished_by_[are_own ? half : 1 - half];
      const Index count = std::ssize(pieces), offset = half * count;
      const Index end = std::min(count, team.end(2 * count) - offset);
      for (Index at = std::max<Index>(0, team.begin(2 * count) - offset); at < end; ++at) {
        const Index i = pieces[at];
        work(i, weights_of(pieces_[i].layer, half, team), bounds[half],
             bounds[half + 1] - bounds[half]);
      }
    }
  };
  const auto for_runs = [&](const Piece& piece, auto work) {
    const Layer& layer = layout_[piece.layer];
    work(layer.panel(piece.panel) + piece.begin * layer.panel_cols,
         (piece.end - piece.begin) * layer.panel_cols);
    if (piece.begin == 0) work(layer.bias(piece.panel), layer.panel_cols);
  };
  T* const gradient = state_[static_cast<int>(Slot::gradient)].data();
  const bool steps = step.solver != simd::Solver::gradient, posts = steps && team.size() > 1;

  for_pieces(false, [&](Index i, T* weights, Index first_row, Index n_rows) {
    update_piece(team, pieces_[i], weights, first_row, n_rows, kAddGradient, false);
  });
  team.synchronize();
  for_pieces(true, [&](Index i, T* weights, Index first_row, Index n_rows) {
    penalties_[i].value +=
        update_piece(team, pieces_[i], weights, first_row, n_rows, step, steps) * chunk.batch_rows;
    if (!posts) return;
    for_runs(pieces_[i], [&](Index at, Index n) { std::copy_n(weights + at, n, gradient + at); });
  });
  team.synchronize();
  if (!posts) return;
  for_pieces(false, [&](Index i, T* weights, Index, Index) {
    for_runs(pieces_[i], [&](Index at, Index n) {
      std::copy_n(gradient + at, n, weights + at);
      std::fill_n(gradient + at, n, 0);
    });
  });
}

// A thread's pieces go in groups from neighbouring panels, which have the same inputs.
template <class T>
void Trainer<T>::update_layer(Team& team, const Chunk& chunk, Index l, const simd::Step<T>& step,
                              bool has_carry) {
  const Layer& layer = layout_[l];
  const Index first = first_piece_[l], count = first_piece_[l + 1] - first;
  const Index begin = first + team.begin(count), end = first + team.end(count);
  const auto update_one = [&](Index i, const T* sums) {
    // The penalties were divided by the batch's rows, and count once for each of them.
    penalties_[i].value +=
        update_piece(team, pieces_[i], state_[0].data(), 0, chunk.count, step, has_carry, sums) *
        chunk.batch_rows;
  };
  if (is_sparse(l) || chunk.count < simd::kLeastToSkipZeros) {
    for (Index i = begin; i < end; ++i) update_one(i, nullptr);
    return;
  }
  T* const sums = scratch_[team.rank()].data();
  const Index per_panel = count / layer.n_panels();
  for (Index start = begin; start < end; start += kPanelsAtOnce * per_panel) {
    for (Index i = start; i < std::min(end, start + per_panel); ++i) {
      const Index n_panels = std::min(kPanelsAtOnce, ceil_div(end - i, per_panel));
      simd::Product<T> product = gradient_of(team, pieces_[i], 0, chunk.count);
      product.cols = layer.width(pieces_[i].panel, n_panels);
      const bool is_summed = layout_.try_skipping_zeros(product, sums, sums_stride());
      for (Index p = 0; p < n_panels; ++p) {
        update_one(i + p * per_panel, is_summed ? sums + p * layer.panel_cols : nullptr);
      }
    }
  }
}

template <class T>
void Trainer<T>::update(Team& team, const Chunk& chunk, const simd::Step<T>& step, bool has_carry) {
  for (Index l = n_frozen_; l < layout_.n_layers(); ++l) {
    if (!is_halved(l)) update_layer(team, chunk, l, step, has_carry);
  }
  if (has_halves()) return update_halves(team, chunk, step);
  team.synchronize();
}

template void Trainer<float>::forward(Team&, const Chunk&);
template void Trainer<float>::backward(Team&, const Chunk&);
template void Trainer<float>::update(Team&, const Chunk&, const simd::Step<float>&, bool);
template void Trainer<double>::forward(Team&, const Chunk&);
template void Trainer<double>::backward(Team&, const Chunk&);
template void Trainer<double>::update(Team&, const Chunk&, const simd::Step<double>&, bool);

}  // namespace brisk::network
