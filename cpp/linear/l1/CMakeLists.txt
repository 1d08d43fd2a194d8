target_sources(algorithms PRIVATE
  columns.cpp
  cyclic.cpp
  factor.cpp
  logistic.cpp
  minimiser.cpp
  path.cpp
  squares.cpp
  working_set.cpp
)
add_bindings(l1 UNIT linear)
