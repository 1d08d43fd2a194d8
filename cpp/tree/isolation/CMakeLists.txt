add_bindings(isolation)
