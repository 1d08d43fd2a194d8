target_sources(algorithms PRIVATE panels.cpp search.cpp)
add_bindings(donors UNIT distance)
