target_sources(algorithms PRIVATE block.cpp gaussians.cpp moments.cpp predictions.cpp stages.cpp)
add_bindings(mixture UNIT density)
