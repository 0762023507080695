# The census of instruction data.
