/** Brings in the types of the web's standard APIs, for a program that names one. */

/// <reference lib="webworker" />
