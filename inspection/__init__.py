"""Looking inside a model: its summary, and the page that shows each node at each stage."""
