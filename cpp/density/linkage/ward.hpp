// Ward's linkage in memory linear in the rows.
#pragma once

#include "density/linkage/merges.hpp"

namespace brisk::density {

// The edges are in no order of height, but each comes after those below it. Progress is one for
// each.
Merges ward_merges(Job& job, const RealMatrix& rows);

}  // namespace brisk::density
