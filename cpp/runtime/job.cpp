#include "runtime/job.hpp"

#include <cstdint>
#include <exception>

#include "runtime/crew.hpp"
#include "runtime/forecast.hpp"
#include "runtime/system.hpp"

namespace brisk {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(tuning::kMillisecondsPerPoll);

// Handing over a task to a helper that is awake costs a few cache misses, and the task then finds
// its data in another cache.
constexpr double kCyclesWorthAnAwakeThread = 1e4;

// A member of a team spins, then yields, then sleeps: if it shares a core with the one that it
// waits for, spinning only delays that one. A wait that a single yield ends is the sign of that,
// and the member then spins less.
constexpr int kMostSpins = 500;
constexpr int kMostYields = 5000;

// Unwinds the other threads once one has failed. It never leaves the loop.
struct Cancelled {};

// Marks a job as being in a loop, whether or not an exception ends that.
class Raised {
 public:
  explicit Raised(bool& flag) : flag_(flag) { flag_ = true; }
  Raised(const Raised&) = delete;
  ~Raised() { flag_ = false; }

 private:
  bool& flag_;
};

// The loop that a thread has on offer. As Python shuts down, it ends a daemon thread that asks for
// the GIL, and on Windows and macOS that frees the thread's stack without unwinding it. The helpers
// work from that stack, so this stops them first: the destructors of thread_local objects still
// run.
struct OpenLoop {
  ~OpenLoop() {
    if (!failed || system::has_killed_other_threads()) return;
    *failed = true;
    crew.recall([] {});
  }

  Crew& crew;
  std::atomic<bool>* failed = nullptr;  // its job's, or null between loops
};

}  // namespace

// A worker's run of tasks. It takes them from the front, and others who have none from the back.
struct alignas(64) Job::Share {
  struct Range {
    std::uint32_t begin, end;
  };

  // Negative if none is left.
  Index take(bool from_front) {
    for (Range seen = left.load(std::memory_order_relaxed); seen.begin < seen.end;) {
      const Range rest{seen.begin + from_front, seen.end - !from_front};
      if (left.compare_exchange_weak(seen, rest, std::memory_order_relaxed)) {
        return from_front ? seen.begin : rest.end;
      }
    }
    return -1;
  }

  std::atomic<Range> left;
};

Job::Job(int threads, Poll poll) : threads_(std::max(threads, 1)), poll_(std::move(poll)) {}

Job::~Job() = default;

void Job::expect_short_loops() {
  if (threads() > 1 && !shares_) shares_ = std::make_unique<Share[]>(threads_);
}

int Job::threads_for(double cycles) const {
  const double least = shares_ ? kCyclesWorthAnAwakeThread : tuning::kCyclesWorthAThread;
  return static_cast<int>(std::clamp<double>(cycles / least, 1, threads()));
}

void Job::checkpoint() {
  if (failed_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!poll_ || std::this_thread::get_id() != owner_) return;
  if (Clock::now() - last_poll_ < kPollInterval) return;
  poll_(done());
  last_poll_ = Clock::now();
}

void Job::share_with_crew(int size, Callback<int> body) {
  std::exception_ptr error;
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (const Cancelled&) {
    } catch (...) {
      if (!failed_.exchange(true)) error = std::current_exception();
    }
  };
  const auto take_part = [&](int rank) { guarded([&] { body(rank); }); };
  const Callback<int> offered(take_part);
  const Raised in_loop(in_parallel_);
  Crew& crew = Crew::of_this_thread();
  thread_local OpenLoop loop{crew};  // Made after the crew, so destroyed before it.
  loop.failed = &failed_;
  crew.offer(size, offered);
  take_part(0);
  // Only the calling thread can see Ctrl-C, so it keeps watch while others finish.
  crew.recall([&] { guarded([&] { checkpoint(); }); });
  loop.failed = nullptr;
  if (error) std::rethrow_exception(error);
}

void Job::for_each(Index tasks, double cycles, Callback<Index, int> body) {
  int size = static_cast<int>(std::min<Index>(tasks, threads_for(cycles)));
  if (size > 1 && Forecast::current()) {
    const Raised in_loop(in_parallel_);
    return Forecast::current()->run_loop(tasks, size, body);
  }
  if (size > 1) size = Crew::of_this_thread().muster(size);
  if (size <= 1) {
    const bool is_brief = cycles < tuning::kCyclesWorthAThread;
    for (Index task = 0; task < tasks; ++task) {
      if (!is_brief) checkpoint();
      body(task, 0);
    }
  } else if (shares_ && tasks <= UINT32_MAX) {
    const auto start_of = [&](Index rank) {
      return static_cast<std::uint32_t>(tasks * rank / size);
    };
    for (int rank = 0; rank < size; ++rank) {
      shares_[rank].left.store({start_of(rank), start_of(rank + 1)}, std::memory_order_relaxed);
    }
    share_with_crew(size, [&](int rank) {
      for (int step = 0; step < size; ++step) {
        Share& share = shares_[(rank + step) % size];
        for (Index task; (task = share.take(step == 0)) >= 0;) checkpoint(), body(task, rank);
      }
    });
  } else {
    alignas(64) std::atomic<Index> next = 0;
    share_with_crew(size, [&](int rank) {
      for (Index task; (task = next.fetch_add(1, std::memory_order_relaxed)) < tasks;) {
        checkpoint(), body(task, rank);
      }
    });
  }
}

void Job::for_ranges(Index items, Index step, double cycles_per_item,
                     Callback<Index, Index, int> body) {
  for_each(ceil_div(items, step), items * cycles_per_item, [&](Index task, int worker) {
    body(task * step, std::min(items, (task + 1) * step), worker);
  });
}

void Job::as_team(int size, Callback<Team&> body) {
  Team::Barrier barrier;
  size = std::clamp(size, 1, threads());
  if (size > 1 && Forecast::current()) {
    const Raised in_loop(in_parallel_);
    Team alone(*this, barrier, 0, 1);
    Forecast::current()->run_team(size, [&] { body(alone); });
    Forecast::current()->barriers += alone.passed_;
    return;
  }
  if (size > 1) size = Crew::of_this_thread().muster(size);
  const auto take_part = [&](int rank) {
    Team team(*this, barrier, rank, size);
    body(team);
    team.synchronize();  // The offer stands until every member has taken it.
  };
  size == 1 ? take_part(0) : share_with_crew(size, take_part);
}

void Team::synchronize() {
  const Index expected = ++passed_ * size_;
  if (size_ == 1) return;
  barrier_.arrivals.fetch_add(1, std::memory_order_acq_rel);
  const auto all_are_there = [&] {
    return barrier_.arrivals.load(std::memory_order_acquire) >= expected;
  };
  thread_local int spins = kMostSpins;
  for (int left = spins; left > 0; --left, relax()) {
    if (all_are_there()) return;
  }
  for (Index pauses = 1; !all_are_there(); ++pauses) {
    job_.checkpoint();
    if (pauses < kMostYields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    spins = pauses == 1 ? std::max(spins / 2, 1) : kMostSpins;
  }
}

}  // namespace brisk
