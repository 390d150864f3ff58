"""Opening a device, its capabilities and tuning, and compiling for it."""
