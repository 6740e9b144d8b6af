"""From what users name to what mappers read: sources, their splits, and pieces of text."""
