target_sources(algorithms PRIVATE
  layers.cpp
  outputs.cpp
  passes.cpp
  sparse_inputs.cpp
  trainer.cpp
)
add_bindings(network)
