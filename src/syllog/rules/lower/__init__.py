"""Turning a rule set into plain operations, which every export can spell."""
