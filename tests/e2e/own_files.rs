//! No command overwrites or deletes what it did not write.
