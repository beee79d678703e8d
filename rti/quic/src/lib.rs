//! Mutually authenticated QUIC links that carry protocol frames.
