// Threads that stay together for the hundreds of short loops of a round.
//
// One leads, and offers each loop's tasks to whoever is there to take them. It waits for no thread
// that has not taken one. A region for each loop would, and that is slow where cores are shared.
#pragma once

#include <exception>

#include "runtime/job.hpp"

namespace brisk::tree::boosting {

class Crew {
 public:
  // Hands each loop on to the job.
  explicit Crew(Job& job) : job_(job) {}

  // Runs lead(crew) on this thread, with helpers up to a total of `size`.
  static void run(Job& job, int size, Callback<Crew&> lead);

  // These are as in Job.
  int threads() const { return size_ == 0 ? job_.threads() : is_busy_ ? 1 : size_; }
  void for_each(Index tasks, double cycles, Callback<Index, int> body);
  void for_ranges(Index items, Index step, double cycles_per_item,
                  Callback<Index, Index, int> body);
  void checkpoint();

 private:
  bool run_a_task(int rank);
  void fail();

  Job& job_;
  int size_ = 0;
  bool is_busy_ = false;
  const Callback<Index, int>* body_ = nullptr;
  std::exception_ptr error_;
  std::atomic<bool> has_failed_ = false, is_dismissed_ = false;
  // The first task on offer, and in the high half the one after the last.
  alignas(64) std::atomic<std::uint64_t> offer_ = 0;
  alignas(64) std::atomic<Index> n_unfinished_ = 0;
};

}  // namespace brisk::tree::boosting
