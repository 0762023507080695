"""The Backbone interface, its adapter for each family, and the code that runs them cheaply."""
