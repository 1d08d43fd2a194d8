#include "bindings/common.hpp"

namespace brisk::bindings {

void register_linkage(py::module_&) {}

}  // namespace brisk::bindings
