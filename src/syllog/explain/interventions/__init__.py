"""Running a model again with some of its rules switched off."""
