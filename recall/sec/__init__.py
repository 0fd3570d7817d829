"""Questions about SEC facts."""
