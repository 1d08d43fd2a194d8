target_sources(algorithms PRIVATE
  bins.cpp
  booster.cpp
  ceilings.cpp
  constraints.cpp
  histogram.cpp
  leafwise.cpp
  objective.cpp
  partition.cpp
  rare_events.cpp
  search.cpp
  sklearn/binning.cpp
  sklearn/derivatives.cpp
  sklearn/grower.cpp
  sklearn/histogram.cpp
  sklearn/split.cpp
  sklearn/walker.cpp
  split.cpp
  stripes.cpp
  validation.cpp
)
add_bindings(boosting boosting_sklearn)
