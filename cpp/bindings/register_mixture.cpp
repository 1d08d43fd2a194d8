#include "bindings/common.hpp"

namespace brisk::bindings {

void register_mixture(py::module_&) {}

}  // namespace brisk::bindings
