#include "runtime/forecast.hpp"

#include <algorithm>
#include <ctime>
#include <vector>

namespace brisk {
namespace {

// CPU time, since one task that another program held up would look like a long one.
double seconds_of(Callback<> step) {
  const std::clock_t start = std::clock();
  step();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

}  // namespace

Forecast*& Forecast::current() {
  thread_local Forecast* forecast = nullptr;
  return forecast;
}

void Forecast::run_loop(Index tasks, int size, Callback<Index, int> body) {
  std::vector<double> busy(size);
  seconds_alone += seconds_of([&] {
    for (Index task = 0; task < tasks; ++task) {
      const auto worker = static_cast<int>(std::ranges::min_element(busy) - busy.begin());
      busy[worker] += seconds_of([&] { body(task, worker); });
    }
  });
  seconds_shared += std::ranges::max(busy);
  ++barriers;
}

void Forecast::run_team(int size, Callback<> body) {
  const double seconds = seconds_of(body);
  seconds_alone += seconds, seconds_shared += seconds / size;
  ++barriers;
}

}  // namespace brisk
