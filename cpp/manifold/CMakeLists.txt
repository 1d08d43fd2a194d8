add_bindings(manifold)
