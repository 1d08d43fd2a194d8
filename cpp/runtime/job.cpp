#include "runtime/job.hpp"

#include <omp.h>
#include <pthread.h>

#include <exception>

#if defined(__linux__)
#include <dlfcn.h>
#include <link.h>

#include <fstream>
#include <sstream>
#endif

namespace brisk {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(tuning::kMillisecondsPerPoll);

// Unwinds the other threads once one has failed. It never leaves the region.
struct Cancelled {};

// Whether this library was loaded after a fork, into a process that already had the OpenMP runtime:
// another library may have started its threads in the parent, out of sight of the hook below.
bool inherited_openmp() {
#if defined(__linux__) && defined(__GLIBC__)
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status);
  // proc_pid_stat(5): the kernel's flags are the seventh field after the command's name.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) fields >> skipped;
  unsigned flags = 0;
  constexpr unsigned kForkedWithoutExec = 0x40;
  if (!(fields >> flags) || !(flags & kForkedWithoutExec)) return false;

  const auto library_of = [](void* symbol) {
    Dl_info info;
    void* library = nullptr;
    dladdr1(symbol, &info, &library, RTLD_DL_LINKMAP);
    return static_cast<const link_map*>(library);
  };
  const link_map* openmp = library_of(reinterpret_cast<void*>(&omp_get_max_threads));
  const link_map* earlier = library_of(reinterpret_cast<void*>(&inherited_openmp));
  while (earlier && earlier != openmp) earlier = earlier->l_prev;
  return earlier != nullptr;
#else
  return false;
#endif
}

bool forked_child = inherited_openmp();
[[maybe_unused]] const int fork_hook =
    pthread_atfork(nullptr, nullptr, [] { forked_child = true; });

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

int openmp_thread_limit() { return omp_get_max_threads(); }

bool is_forked_child() { return forked_child; }

Job::Job(int threads, Poll poll)
    : threads_(forked_child ? 1 : std::max(threads, 1)), poll_(std::move(poll)) {}

int Job::threads_for(double cycles) const {
  return static_cast<int>(std::clamp<double>(cycles / tuning::kCyclesWorthAThread, 1, threads()));
}

void Job::checkpoint() {
  if (failed_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (!poll_ || std::this_thread::get_id() != owner_) return;
  if (Clock::now() - last_poll_ < kPollInterval) return;
  poll_(done());
  last_poll_ = Clock::now();
}

// Spins for short waits, then gives the core to whoever is being waited for.
template <class Condition>
void Job::wait_until(const Condition& condition) {
  for (Index tries = 0; !condition(); ++tries) {
    if (tries < tuning::kTriesBeforeYielding) {
      relax();
      continue;
    }
    checkpoint();
    if (tries < tuning::kTriesBeforeSleeping) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
}

void Job::run_region(int size, Callback<int, int> body) {
  std::exception_ptr error;
  std::atomic<int> finished = 0;
  in_parallel_ = true;
#pragma omp parallel num_threads(size)
  {
    const int rank = omp_get_thread_num();
    const int granted = omp_get_num_threads();
    try {
      body(rank, granted);
      finished.fetch_add(1);
      // Only the calling thread can see Ctrl-C, so it keeps watch while others finish.
      if (rank == 0) wait_until([&] { return finished.load() == granted; });
    } catch (const Cancelled&) {
    } catch (...) {
      if (!failed_.exchange(true)) error = std::current_exception();
    }
  }
  in_parallel_ = false;
  if (error) std::rethrow_exception(error);
}

void Job::for_each(Index tasks, double cycles, Callback<Index, int> body) {
  const int size = static_cast<int>(std::min<Index>(tasks, threads_for(cycles)));
  if (size <= 1) {
    const bool is_brief = cycles < tuning::kCyclesWorthAThread;
    for (Index task = 0; task < tasks; ++task) {
      if (!is_brief) checkpoint();
      body(task, 0);
    }
    return;
  }
  std::atomic<Index> next = 0;
  run_region(size, [&](int rank, int) {
    for (Index task; (task = next.fetch_add(1, std::memory_order_relaxed)) < tasks;) {
      checkpoint();
      body(task, rank);
    }
  });
}

void Job::for_ranges(Index items, Index step, double cycles_per_item,
                     Callback<Index, Index, int> body) {
  for_each(ceil_div(items, step), items * cycles_per_item, [&](Index task, int worker) {
    body(task * step, std::min(items, (task + 1) * step), worker);
  });
}

void Job::as_team(int size, Callback<Team&> body) {
  Team::Barrier barrier;
  const auto join = [&](int rank, int granted) {
    Team team(*this, barrier, rank, granted);
    body(team);
  };
  size = std::min(size, threads());
  if (size <= 1) {
    join(0, 1);
  } else {
    run_region(size, join);
  }
}

void Team::synchronize() {
  if (size_ == 1) return;
  const Index expected = ++passed_ * size_;
  barrier_.arrivals.fetch_add(1, std::memory_order_acq_rel);
  job_.wait_until([&] { return barrier_.arrivals.load(std::memory_order_acquire) >= expected; });
}

}  // namespace brisk
