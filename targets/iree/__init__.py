"""All that is there because of IREE: its work-arounds, its limits and its processes."""
