add_bindings(shap)
