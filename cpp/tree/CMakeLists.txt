target_sources(algorithms PRIVATE
  class_criteria.cpp
  columns.cpp
  forest.cpp
  grower.cpp
  oblique.cpp
  planes.cpp
  prediction/flat_trees.cpp
  prediction/leaf_values.cpp
  prediction/zero_paths.cpp
  predictor.cpp
  pruning.cpp
  ranked_table.cpp
  scikit/column_search.cpp
  scikit/forest.cpp
  scikit/grower.cpp
  scikit/row_search.cpp
  scikit/survey.cpp
  scikit/table.cpp
  scikit/walker.cpp
  sorting.cpp
  sparse_nodes.cpp
  split_finder.cpp
  splitter.cpp
  squared_error.cpp
  tree.cpp
)
add_bindings(oblique scikit_trees tree)
