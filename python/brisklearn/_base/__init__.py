"""What makes an estimator: its constructor, its fit, its docstring and its kind."""
