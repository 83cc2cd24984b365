"""Find and identify drones in radio recordings."""
