//! The harness that the end-to-end tests, the demo and the benchmarks share.
