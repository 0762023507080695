"""The commands, which parse arguments, call the api or the cluster's checks, and print."""
