#pragma once

#include "tree/boosting/objective.hpp"

namespace brisk::tree::boosting::sklearn {

// Of the sigmoid's or the softmax's entropy, in a line of `n_rows` for each score. They are as
// the C library's exponential gives them, since a last bit that differed would now and then change
// a tree.
void entropy_derivatives(Job& job, const Objective& objective, const double* scores,
                         float* gradients, float* hessians);

}  // namespace brisk::tree::boosting::sklearn
