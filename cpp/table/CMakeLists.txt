target_sources(algorithms PRIVATE
  curves.cpp
  dense_terms.cpp
  joining.cpp
  middles.cpp
  numbering.cpp
  polynomial.cpp
  scaling.cpp
  steps.cpp
  summary.cpp
  table_outputs.cpp
  taking.cpp
  target_means.cpp
  texts.cpp
  tiles.cpp
)
add_bindings(cells curves table terms UNIT table)
