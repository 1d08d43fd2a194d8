target_sources(algorithms PRIVATE
  columns.cpp
  corpus.cpp
  counting.cpp
  cutter.cpp
  learned_rows.cpp
  learning.cpp
  letters.cpp
  sorted_texts.cpp
  term_table.cpp
  weighting.cpp
)
add_bindings(text)
