#pragma once

namespace brisk {

// A sum with its rounding errors kept beside it, which doubles the precision.
struct WideSum {
  double high = 0, low = 0;

  // Returns what rounding took from `high`, which went into `low`.
  double add(double term) {
    const double sum = high + term, taken = sum - high;
    const double lost = (high - (sum - taken)) + (term - taken);
    high = sum, low += lost;
    return lost;
  }
};

}  // namespace brisk
