#include "bindings/common.hpp"

namespace brisk::bindings {

void register_density(py::module_&) {}

}  // namespace brisk::bindings
