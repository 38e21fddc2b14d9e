"""What the server holds between calls: scenes and keyframe sets."""
