"""scikit-learn's interface: one fitting path, a class for each kind of outcome."""
