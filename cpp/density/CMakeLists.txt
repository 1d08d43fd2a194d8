target_sources(algorithms PRIVATE
  dbscan.cpp
  dense_spaces.cpp
  halving.cpp
  hierarchy.cpp
  leaf_tree.cpp
  own_neighbors.cpp
  precomputed.cpp
  scikit_prim.cpp
  space.cpp
  spanning_tree.cpp
  sparse_space.cpp
)
add_bindings(density UNIT density)
