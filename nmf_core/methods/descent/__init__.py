"""What the point-estimate methods share: a sweep for each kind of noise, and when to stop."""
