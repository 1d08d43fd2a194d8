target_sources(algorithms PRIVATE
  box_tree.cpp
  cells.cpp
  cluster_distances.cpp
  direct_search.cpp
  exact.cpp
  grid.cpp
  grid_search.cpp
  kd_tree.cpp
  kmeans/assignment.cpp
  kmeans/bounds.cpp
  kmeans/centre_search.cpp
  kmeans/cluster_means.cpp
  kmeans/gridded.cpp
  kmeans/kmeans.cpp
  kmeans/lloyd.cpp
  kmeans/seeding.cpp
  neighbor_index.cpp
  projection.cpp
  search_plan.cpp
  searcher.cpp
)
add_bindings(distance kmeans)
