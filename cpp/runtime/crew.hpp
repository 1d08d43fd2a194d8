// The threads that help one calling thread with its loops.
//
// The caller offers each loop to whoever is there to join it, and waits for no thread that has not.
// An OpenMP region needs every thread to turn up, and they spin between regions, which made fits
// ten times slower and more where other programs shared the cores.
#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "runtime/callback.hpp"

namespace brisk {

// Tells the CPU that this thread is spinning.
void relax();

class Crew {
 public:
  // Its helpers start when first needed, and end with the calling thread or when it forks.
  static Crew& of_this_thread();

  Crew();
  Crew(const Crew&) = delete;
  ~Crew();

  // How many threads, up to `size` and counting the caller, a loop can have. It is one during
  // another loop, which Python may interrupt to call the core again.
  int muster(int size);

  // Lets the helpers of rank 1 to size - 1 each run body(rank), which must not throw.
  void offer(int size, const Callback<int>& body);

  // Ends the offer, and waits for those who took it. Calls `meanwhile`, which must not throw,
  // every few milliseconds.
  void recall(Callback<> meanwhile);

 private:
  struct Board;
  struct Helper;

  static void serve(Board& board, Helper& self, int rank);
  void dismiss(bool waits);

  // The threads share these, since they may outlive the crew by a moment.
  std::shared_ptr<Board> board_;
  std::vector<std::shared_ptr<Helper>> helpers_;
  std::vector<std::thread> threads_;
  bool is_busy_ = false;
};

}  // namespace brisk
