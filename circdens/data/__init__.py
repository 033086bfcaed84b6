"""From values as people have them to observations in radians."""
