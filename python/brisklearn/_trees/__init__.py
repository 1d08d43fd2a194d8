"""The one model behind trees, forests and boosting."""
