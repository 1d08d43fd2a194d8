add_bindings(density)
