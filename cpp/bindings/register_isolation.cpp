#include "bindings/common.hpp"

namespace brisk::bindings {

void register_isolation(py::module_&) {}

}  // namespace brisk::bindings
