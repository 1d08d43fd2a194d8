target_sources(algorithms PRIVATE
  grower.cpp
  sampler.cpp
)
add_bindings(isolation UNIT other_trees)
