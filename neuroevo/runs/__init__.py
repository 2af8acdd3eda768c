"""A run on disk, and using a finished one."""
