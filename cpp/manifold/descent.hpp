// Gradient descent on t-SNE's divergence, with momentum and a gain for each coordinate.
#pragma once

#include <vector>

#include "manifold/forces.hpp"

namespace brisk::manifold {

struct Pace {
  double exaggeration, momentum, rate;
};

// Of the last step, before its move. Both are for the exaggerated probabilities.
struct Standing {
  double divergence = 0;
  double gradient_length = 0;  // with its gains
};

class Descent {
 public:
  Descent(std::unique_ptr<Forces> forces, Matrix<const double> start);

  Index n_points() const { return std::ssize(rows_); }
  Index n_axes() const { return n_axes_; }

  // Forgets the velocities and the gains.
  void rest();

  Standing advance(Job& job, Index n_steps, const Pace& pace);

  // Writes the gradient at the present places, and returns the divergence.
  double measure(Job& job, double* gradient);

  // The places lie about 0, wherever the start lay.
  void write_places(float* out) const;

 private:
  struct Factors {
    double pull, push, divergence;
  };

  Factors evaluate(Job& job, double exaggeration, bool wants_divergence);
  void keep_precision();

  std::unique_ptr<Forces> forces_;
  Index n_axes_, stride_, size_;
  Index n_steps_ = 0;
  std::vector<std::int32_t> rows_;  // the row that each point stands for
  std::vector<float> points_, velocity_, gains_, pull_, push_;
};

}  // namespace brisk::manifold
