add_bindings(margins)
