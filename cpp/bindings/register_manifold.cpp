#include "bindings/common.hpp"

namespace brisk::bindings {

void register_manifold(py::module_&) {}

}  // namespace brisk::bindings
