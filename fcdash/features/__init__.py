"""From a study to a sample and its feature matrix."""
