"""The discriminative lifting transform of Jakuczun's *Classifying Signals With Local Classifiers*."""
