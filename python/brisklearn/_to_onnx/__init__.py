"""Turning fitted models into ONNX graphs.

A converter takes the graph, a model and the model's input columns. It adds nodes, and returns a
transformer's columns or a predictor's outputs. All arithmetic is in float64.
"""
