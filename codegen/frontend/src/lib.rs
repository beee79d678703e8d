//! Parses and checks Lingua Franca files into a model.
