target_sources(algorithms PRIVATE
  affinities.cpp
  descent.cpp
  exact_forces.cpp
  joint_graph.cpp
  map_tree.cpp
  placing.cpp
  ranks.cpp
  tree_forces.cpp
)
add_bindings(manifold)
