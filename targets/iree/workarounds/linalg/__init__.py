"""Work-arounds in the step from torch to linalg."""
