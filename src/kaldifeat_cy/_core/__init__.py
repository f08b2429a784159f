"""The C core, one extension module for each part."""
