target_sources(algorithms PRIVATE
  numbering.cpp
  scaling.cpp
)
add_bindings(table)
