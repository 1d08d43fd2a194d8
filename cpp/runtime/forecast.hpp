// What more cores than a machine has would give, for benchmarks/many_cores.py.
//
// While a thread has a forecast, it runs the tasks of its loops alone and times them. Each task is
// booked to the worker who would be free first. Memory bandwidth is left out of account.
#pragma once

#include "runtime/callback.hpp"
#include "runtime/matrix.hpp"

namespace brisk {

struct Forecast {
  // The calling thread's, or null.
  static Forecast*& current();

  void run_loop(Index tasks, int size, Callback<Index, int> body);
  // Takes a team's work to be shared evenly.
  void run_team(int size, Callback<> body);

  double seconds_alone = 0;   // that the loops took
  double seconds_shared = 0;  // that they would take on their threads
  Index barriers = 0;         // one at the end of each loop, and those of teams
};

}  // namespace brisk
