#pragma once

#include "tree/boosting/sklearn/model.hpp"

namespace brisk::tree::boosting::sklearn {

// Whether limits never fall, codes count from 0, and all bins are below that of gaps.
bool is_regular(const Binning& binning);

// Writes the bins column by column. An unknown category is a gap. The binning must be regular.
void assign_bins(Job& job, Strided<const double> X, const Binning& binning, Bin* bins);

}  // namespace brisk::tree::boosting::sklearn
