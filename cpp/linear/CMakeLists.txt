target_sources(algorithms PRIVATE
  axes.cpp
  conjugate.cpp
  descent.cpp
  design.cpp
  gram.cpp
  implicit_gram.cpp
  lbfgs.cpp
  left_out.cpp
  least_squares.cpp
  logistic.cpp
  logistic_fit.cpp
  logistic_sparse.cpp
  overlaps.cpp
  positions.cpp
  projection.cpp
  radial.cpp
  row_products.cpp
  row_sweeps.cpp
  sparse.cpp
  sparse_forms.cpp
  sparse_panels.cpp
)
add_bindings(linear linear_rows linear_solvers spectrum UNIT linear)
