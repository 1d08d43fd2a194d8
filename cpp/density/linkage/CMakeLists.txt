add_bindings(linkage)
