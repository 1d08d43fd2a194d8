target_sources(algorithms PRIVATE
  joining.cpp
  numbering.cpp
  scaling.cpp
  texts.cpp
)
add_bindings(cells table)
