"""The scikit-learn classifiers, a file or small folder each."""
