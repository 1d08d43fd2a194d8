target_sources(algorithms PRIVATE
  against_rows.cpp
  along_paths.cpp
  plans.cpp
)
add_bindings(shap UNIT trees)
