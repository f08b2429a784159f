"""Stand-ins for the feature extractors of other libraries. Each module imports the library that it serves."""
