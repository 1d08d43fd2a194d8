add_bindings(bayes)
