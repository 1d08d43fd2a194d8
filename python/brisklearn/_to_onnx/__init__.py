"""Turning fitted models into ONNX graphs."""
