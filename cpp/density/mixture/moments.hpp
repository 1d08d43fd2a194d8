// One pass over the rows: their shares in each component, and the moments that those weigh.
#pragma once

#include "density/mixture/gaussians.hpp"

namespace brisk::mixture {

// Which second moments are wanted.
enum class Seconds {
  none,
  squares,   // of each column, for each component
  products,  // of each pair of columns, for each component
  pooled     // the same, added up over the components
};

// Sums of row - anchor, where each component has an anchor of its own. Near the component's mean,
// that keeps the second moments from cancelling.
struct Moments {
  Matrix<const double> anchors;
  Seconds kind;
  double* totals;
  double* firsts;
  double* seconds;
};

// With the shares that a mixture gives. Returns the sum of the rows' log densities.
double expected_moments(Job& job, const RealMatrix& rows, const Gaussians& gaussians,
                        const Moments& out);

// With each row wholly in the component of its label.
void labelled_moments(Job& job, const RealMatrix& rows, const Index* labels, const Moments& out);

// With a row of shares for each row.
void weighted_moments(Job& job, const RealMatrix& rows, const double* shares, const Moments& out);

}  // namespace brisk::mixture
