#include "bindings/common.hpp"

namespace brisk::bindings {

void register_donors(py::module_&) {}

}  // namespace brisk::bindings
