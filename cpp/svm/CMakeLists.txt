target_sources(algorithms PRIVATE
  blocks.cpp
  fitting.cpp
  kernel.cpp
  kernel_matrix.cpp
  pivoting.cpp
  predictor.cpp
  probabilities.cpp
  row_cache.cpp
  selection.cpp
  solver.cpp
  survey.cpp
  working_set.cpp
)
add_bindings(svm UNIT svm)
