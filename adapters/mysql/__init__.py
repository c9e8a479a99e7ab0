"""MySQL, for a framework that keeps its state there."""
