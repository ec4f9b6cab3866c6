"""The compiled time loop, and the orbits that it steps."""
