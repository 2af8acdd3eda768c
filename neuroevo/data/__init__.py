"""From files and frames to prepared rows."""
