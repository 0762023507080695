"""Backbone, its adapters, and running them cheaply."""
