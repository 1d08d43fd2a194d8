add_bindings(svm)
