"""Settings, routes, commands and the dashboard."""

__version__ = "0.2.0"
