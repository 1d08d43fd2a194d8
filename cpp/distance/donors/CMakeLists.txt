add_bindings(donors)
