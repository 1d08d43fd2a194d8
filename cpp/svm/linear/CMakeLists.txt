target_sources(algorithms PRIVATE
  cholesky.cpp
  curvature.cpp
  dual.cpp
  joint.cpp
  l1_steps.cpp
  l2_steps.cpp
  lasso.cpp
  line.cpp
  newton.cpp
  samples.cpp
)
add_bindings(margins UNIT svm)
