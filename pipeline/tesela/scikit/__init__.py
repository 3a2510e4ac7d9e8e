"""Tesela's learners, folds and models in the shapes that scikit-learn takes."""
