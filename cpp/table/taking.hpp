#pragma once

#include <span>

#include "runtime/job.hpp"

namespace brisk::table {

// Copies the chosen rows of a matrix of bytes, which must all exist.
void take_rows(Job& job, Matrix<const char> from, std::span<const Index> chosen, char* out);

}  // namespace brisk::table
