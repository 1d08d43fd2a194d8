#include "runtime/crew.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>

#include "runtime/system.hpp"

namespace brisk {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// An idle helper spins through the pause between two loops of one call. It then yields, which
// costs other programs nothing, through a spell of Python. Waking it after that takes tens of
// microseconds.
constexpr auto kHelperSpins = 20us;
constexpr auto kHelperYields = 3ms;
// The caller spins for about a task's length and then sleeps. It never yields, since a program that
// got its core that way would keep it for milliseconds.
constexpr auto kCallerSpins = 300us;
constexpr auto kCallerSleeps = 10ms;

// All that a helper must see at once in order to join a loop.
struct Offer {
  std::uint32_t number = 0;
  std::uint16_t size = 0;  // zero once it has ended
  std::uint16_t n_joined = 0;
};

// Whether the condition came true within that time.
template <class Condition>
bool wait_awake(Clock::duration time, void (*idle)(), int tries_per_look, Condition condition) {
  if (condition()) return true;
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
    for (int tries = 0; tries < tries_per_look; ++tries) {
      idle();
      if (condition()) return true;
    }
  }
  return false;
}

// Where one thread sleeps until another has made a condition true, by a sequentially consistent
// write: then either the sleeper sees that write, or the waker sees the sleeper.
class Bed {
 public:
  template <class Condition>
  bool sleep(Clock::duration longest, Condition condition) {
    std::unique_lock lock(mutex_);
    const auto needs_no_waking = [&] { return is_taken_ = true, condition(); };
    const bool came_true = alarm_.wait_for(lock, longest, needs_no_waking);
    is_taken_ = false;
    return came_true;
  }

  void wake() {
    if (!is_taken_ || !is_taken_.exchange(false)) return;
    mutex_.lock(), mutex_.unlock();
    alarm_.notify_one();
  }

 private:
  std::atomic<bool> is_taken_ = false;
  std::mutex mutex_;
  std::condition_variable alarm_;
};

}  // namespace

struct Crew::Board {
  alignas(64) std::atomic<Offer> offer;
  const Callback<int>* body = nullptr;
  alignas(64) Bed caller;
};

struct alignas(64) Crew::Helper {
  std::atomic<bool> is_dismissed = false;
  Bed bed;
};

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

Crew& Crew::of_this_thread() {
  thread_local Crew crew;
  // Only the forking thread lives on in a child, so only its helpers would be missed.
  static std::once_flag hooked;
  std::call_once(hooked, system::before_fork, [] {
    if (!crew.is_busy_) crew.dismiss(true);
  });
  return crew;
}

Crew::Crew() : board_(std::make_shared<Board>()) {}

Crew::~Crew() { dismiss(false); }

void Crew::dismiss(bool waits) {
  if (!system::has_killed_other_threads()) {
    for (const auto& helper : helpers_) helper->is_dismissed = true, helper->bed.wake();
  }
  for (std::thread& thread : threads_) waits ? thread.join() : thread.detach();
  helpers_.clear(), threads_.clear();
}

int Crew::muster(int size) {
  if (is_busy_) return 1;
  helpers_.reserve(size), threads_.reserve(size);
  for (int rank = static_cast<int>(helpers_.size()) + 1; rank < size; ++rank) {
    const auto helper = std::make_shared<Helper>();
    try {
      threads_.emplace_back([board = board_, helper, rank] { serve(*board, *helper, rank); });
    } catch (const std::system_error&) {
      return rank;  // The system grants no more, and results do not depend on them.
    }
    helpers_.push_back(helper);
  }
  return size;
}

void Crew::offer(int size, const Callback<int>& body) {
  is_busy_ = true;
  board_->body = &body;
  board_->offer = Offer{board_->offer.load().number + 1, static_cast<std::uint16_t>(size), 0};
  for (int rank = 1; rank < size; ++rank) helpers_[rank - 1]->bed.wake();
}

void Crew::recall(Callback<> meanwhile) {
  Offer seen = board_->offer;
  while (!board_->offer.compare_exchange_weak(seen, {seen.number, 0, seen.n_joined})) {
  }
  const auto all_have_left = [&] { return board_->offer.load().n_joined == 0; };
  if (!wait_awake(kCallerSpins, relax, 16, all_have_left)) {
    while (!board_->caller.sleep(kCallerSleeps, all_have_left)) meanwhile();
  }
  is_busy_ = false;
}

void Crew::serve(Board& board, Helper& self, int rank) {
  std::uint32_t served = 0;
  Offer seen;
  const auto is_called = [&] {
    seen = board.offer;
    return (rank < seen.size && seen.number != served) || self.is_dismissed;
  };
  const auto count_as_joined = [&](int change) {
    const auto n_joined = static_cast<std::uint16_t>(seen.n_joined + change);
    return board.offer.compare_exchange_weak(seen, {seen.number, seen.size, n_joined});
  };
  for (;;) {
    // Being woken for a loop that has already ended counts too: more are likely to follow.
    if (!wait_awake(kHelperSpins, relax, 16, is_called) &&
        !wait_awake(kHelperYields, std::this_thread::yield, 1, is_called)) {
      const std::uint32_t last = seen.number;
      while (!self.bed.sleep(1h, [&] { return is_called() || seen.number != last; })) {
      }
      continue;
    }
    if (self.is_dismissed) return;
    if (!count_as_joined(1)) continue;
    served = seen.number;
    (*board.body)(rank);
    for (seen = board.offer; !count_as_joined(-1);) {
    }
    if (seen.size == 0 && seen.n_joined == 1) board.caller.wake();
  }
}

}  // namespace brisk
