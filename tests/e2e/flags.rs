//! Parameters on the command line, in every language.
