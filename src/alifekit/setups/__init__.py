"""The `Scenario` interface, and the checks on building a world from parameters."""
