add_bindings(mixture)
