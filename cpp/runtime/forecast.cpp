#include "runtime/forecast.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

namespace brisk {
namespace {

double seconds_of(Callback<> step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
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
