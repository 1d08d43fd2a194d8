target_sources(algorithms PRIVATE
  booster.cpp
  bucket_grower.cpp
  buckets.cpp
  growers.cpp
  leaf_rows.cpp
  residuals.cpp
)
add_bindings(exact_boosting UNIT other_trees)
