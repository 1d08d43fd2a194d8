target_sources(algorithms PRIVATE
  cheaper_form.cpp
  descent.cpp
  order.cpp
)
add_bindings(sgd UNIT linear)
