target_sources(algorithms PRIVATE
  design.cpp
  gram.cpp
  lbfgs.cpp
  least_squares.cpp
  logistic.cpp
  logistic_fit.cpp
  sparse.cpp
)
add_bindings(linear)
