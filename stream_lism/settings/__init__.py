"""Typed settings, one module for each concern. `service.load_settings` puts them together."""
