VERSION = "0.2.0"  # not from the package's metadata: a container is given the code alone
