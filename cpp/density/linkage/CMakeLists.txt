target_sources(algorithms PRIVATE
  chain.cpp
  constrained.cpp
  merges.cpp
  ward.cpp
  ward_clusters.cpp
  ward_index.cpp
  ward_search.cpp
  ward_shortlists.cpp
)
add_bindings(linkage UNIT density)
