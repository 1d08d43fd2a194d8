// The rows that change their cluster in one pass.
#pragma once

#include <span>
#include <vector>

#include "distance/kmeans/gridded.hpp"

namespace brisk::distance {

struct Move {
  Index row;
  Label from;
};

using Moves = std::span<const Move>;

// Each task of a pass lists its own moves. The lists keep their room from pass to pass.
class MoveLists {
 public:
  void clear(Index n_tasks) {
    lists_.resize(n_tasks);
    for (List& list : lists_) list.moves.clear();
  }

  std::vector<Move>& of(Index task) { return lists_[task].moves; }

  // In the tasks' order. Valid until the next call.
  Moves join(Job& job) {
    Index count = 0;
    for (List& list : lists_) list.start = count, count += std::ssize(list.moves);
    Move* all = joined_.ensure(count);
    job.for_each(std::ssize(lists_), 8.0 * count,
                 [&](Index task, int) { std::ranges::copy(of(task), all + lists_[task].start); });
    return {all, static_cast<std::size_t>(count)};
  }

 private:
  struct alignas(64) List {
    std::vector<Move> moves;
    Index start = 0;
  };

  std::vector<List> lists_;
  Buffer<Move> joined_;
};

}  // namespace brisk::distance
