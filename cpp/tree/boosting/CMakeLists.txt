target_sources(algorithms PRIVATE
  bins.cpp
  booster.cpp
  histogram.cpp
  leafwise.cpp
  objective.cpp
  partition.cpp
  sklearn/binning.cpp
  sklearn/derivatives.cpp
  sklearn/grower.cpp
  sklearn/histogram.cpp
  sklearn/split.cpp
  sklearn/walker.cpp
  split.cpp
)
add_bindings(boosting boosting_sklearn)
