add_bindings(sgd)
