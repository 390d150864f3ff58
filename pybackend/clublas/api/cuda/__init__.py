"""cuda mode: the runtime, and routines on handles."""
