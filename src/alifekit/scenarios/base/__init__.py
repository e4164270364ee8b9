"""The `Scenario` interface, scenarios composed from plugins, and the checks on their parameters."""
