// A Job is one call into the core. Every parallel loop goes through it, so that thread limits,
// errors, Ctrl-C and progress are handled in one place.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "runtime/callback.hpp"
#include "runtime/matrix.hpp"
#include "runtime/tuning.hpp"

namespace brisk {

class Team;

class Job {
 public:
  // Called now and then on the thread that made the job, with the progress so far. It stops the
  // job by throwing.
  using Poll = std::function<void(Index done)>;

  explicit Job(int threads, Poll poll = {});
  ~Job();

  // For a job that runs many short loops over the same data, one right after another. Shorter loops
  // are then shared, and a worker tends to get the same run of tasks each time, so it finds their
  // data in its cache. Otherwise tasks start in the order of their numbers.
  void expect_short_loops();

  // The most threads that a loop started from here can have: one inside another loop.
  int threads() const { return in_parallel_ ? 1 : threads_; }

  // How many threads are worth waking for work of about `cycles` CPU cycles.
  int threads_for(double cycles) const;

  // Runs body(task, worker) for each task, in no fixed order. `worker` is below threads() and
  // names scratch space; it must not influence results. The first exception ends the loop.
  void for_each(Index tasks, double cycles, Callback<Index, int> body);

  // Runs body(begin, end, worker) over ranges of `step` items.
  void for_ranges(Index items, Index step, double cycles_per_item,
                  Callback<Index, Index, int> body);

  // Runs body(team) on up to `size` threads that work in lockstep. Unlike a loop, all of them stall
  // when another program takes the core of one.
  void as_team(int size, Callback<Team&> body);

  // Throws if the job was interrupted or another thread failed. Loops call this before each task;
  // a task that can take more than a few milliseconds calls it too.
  void checkpoint();

  void advance(Index units) { done_.fetch_add(units, std::memory_order_relaxed); }
  Index done() const { return done_.load(std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;
  struct Share;

  // Runs body(rank) on this thread, and on each helper that comes before it has returned.
  void share_with_crew(int size, Callback<int> body);

  int threads_;
  Poll poll_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  std::unique_ptr<Share[]> shares_;  // for each worker, if loops are short
  bool in_parallel_ = false;
  std::atomic<bool> failed_ = false;
  alignas(64) std::atomic<Index> done_ = 0;
};

// One thread's place in a lockstep region.
class Team {
 public:
  struct Barrier {
    alignas(64) std::atomic<Index> arrivals = 0;
  };

  Team(Job& job, Barrier& barrier, int rank, int size)
      : job_(job), barrier_(barrier), rank_(rank), size_(size) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  // This thread's even share of `items` is [begin(items), end(items)).
  Index begin(Index items) const { return rank_ == 0 ? 0 : items * rank_ / size_; }
  Index end(Index items) const { return rank_ + 1 == size_ ? items : items * (rank_ + 1) / size_; }

  // Returns once every thread has called it; throws if one has failed instead.
  void synchronize();

  // A checkpoint, once the work announced since the last one is worth one.
  void checkpoint_after(Index cycles) {
    if ((unchecked_ += cycles) < tuning::kCyclesPerCheckpoint) return;
    unchecked_ = 0;
    job_.checkpoint();
  }

 private:
  friend class Job;

  Job& job_;
  Barrier& barrier_;
  int rank_;
  int size_;
  Index passed_ = 0;
  Index unchecked_ = 0;
};

// How many items make a task of a useful length. It depends on the data's shape alone, so sums
// over such ranges are reproducible.
inline Index items_per_task(double cycles_per_item) {
  return static_cast<Index>(std::clamp(tuning::kCyclesPerTask / cycles_per_item, 1.0, 1e6));
}

}  // namespace brisk
