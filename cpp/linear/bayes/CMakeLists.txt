target_sources(algorithms PRIVATE scores.cpp statistics.cpp)
add_bindings(bayes UNIT linear)
