//! The TypeScript target.
