add_bindings(text)
