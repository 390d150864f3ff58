"""A request becomes operands."""
