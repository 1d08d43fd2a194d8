#include "tree/boosting/crew.hpp"

namespace brisk::tree::boosting {
namespace {

// Handing over a task costs a few cache misses, and the task then finds its data in another cache.
constexpr double kCyclesWorthSharing = 2e4;

// Ends the other tasks once one has failed. It never leaves the loop.
struct Abandoned {};

void wait_a_moment(Index tries) {
  if (tries >= tuning::kTriesBeforeSleeping) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  } else if (tries >= tuning::kTriesBeforeYielding) {
    std::this_thread::yield();
  } else {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

}  // namespace

void Crew::run(Job& job, int size, Callback<Crew&> lead) {
  Crew crew(job);
  job.as_team(size, [&](Team& team) {
    if (team.rank() > 0) {
      for (Index tries = 0; !crew.is_dismissed_.load(std::memory_order_acquire);) {
        if (crew.run_a_task(team.rank())) {
          tries = 0;
        } else {
          wait_a_moment(tries++);
        }
      }
      return;
    }
    struct Dismissal {
      std::atomic<bool>& flag;
      ~Dismissal() { flag = true; }
    } dismissal{crew.is_dismissed_};
    crew.size_ = team.size();
    lead(crew);
  });
}

void Crew::checkpoint() {
  if (has_failed_.load(std::memory_order_relaxed)) throw Abandoned{};
  job_.checkpoint();
}

void Crew::fail() {
  if (!has_failed_.exchange(true)) error_ = std::current_exception();
}

// The leader takes from the front and helpers from the back, so that each tends to keep its data.
bool Crew::run_a_task(int rank) {
  constexpr std::uint64_t kHigh = std::uint64_t{1} << 32;
  std::uint64_t offer = offer_.load(std::memory_order_relaxed);
  do {
    if (offer % kHigh == offer / kHigh) return false;
  } while (!offer_.compare_exchange_weak(offer, rank == 0 ? offer + 1 : offer - kHigh,
                                         std::memory_order_acquire));
  try {
    if (!has_failed_.load(std::memory_order_relaxed)) {
      job_.checkpoint();
      (*body_)(rank == 0 ? offer % kHigh : offer / kHigh - 1, rank);
    }
  } catch (...) {
    fail();
  }
  n_unfinished_.fetch_sub(1, std::memory_order_release);
  return true;
}

void Crew::for_each(Index tasks, double cycles, Callback<Index, int> body) {
  if (size_ == 0) return job_.for_each(tasks, cycles, body);
  if (threads() == 1 || tasks <= 1 || tasks >= Index{1} << 32 || cycles < kCyclesWorthSharing) {
    for (Index task = 0; task < tasks; ++task) {
      if (cycles > tuning::kCyclesPerCheckpoint) checkpoint();
      body(task, 0);
    }
    return;
  }
  is_busy_ = true, body_ = &body;
  n_unfinished_.store(tasks, std::memory_order_relaxed);
  offer_.store(static_cast<std::uint64_t>(tasks) << 32, std::memory_order_release);
  while (run_a_task(0)) {
  }
  // The helpers' tasks use this thread's stack, so even an interruption waits for them.
  for (Index tries = 0; n_unfinished_.load(std::memory_order_acquire) > 0; ++tries) {
    wait_a_moment(tries);
    try {
      if (tries > tuning::kTriesBeforeYielding && !has_failed_) job_.checkpoint();
    } catch (...) {
      fail();
    }
  }
  is_busy_ = false;
  if (error_) std::rethrow_exception(error_);
}

void Crew::for_ranges(Index items, Index step, double cycles_per_item,
                      Callback<Index, Index, int> body) {
  for_each(ceil_div(items, step), items * cycles_per_item, [&](Index task, int worker) {
    body(task * step, std::min(items, (task + 1) * step), worker);
  });
}

}  // namespace brisk::tree::boosting
