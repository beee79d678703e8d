//! Instantiates a model and splits it into one view per executable.
