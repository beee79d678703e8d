//! What a C program can rely on when it is built: CMake, headers and build commands.
