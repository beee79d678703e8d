//! Forms of the language that programs for upstream use.
