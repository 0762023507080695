VERSION = "0.1.0"  # not from the package's metadata: a container is given the code alone
