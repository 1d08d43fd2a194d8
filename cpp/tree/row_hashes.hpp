#pragma once

#include "runtime/job.hpp"

namespace brisk::tree {

// For each row, the sum of its values' float32 bits times the columns' factors, modulo 2^64.
void hash_rows(Job& job, RealMatrix X, const std::uint64_t* factors, std::uint64_t* hashes);

}  // namespace brisk::tree
