"""Where the stages keep their files."""

from pathlib import Path

ROOT = Path("results/stages")

# In a stage's folder, beside its product:
SETTINGS = "settings.json"
PROVENANCE = "provenance.json"  # the last file that a job writes
MANIFEST = "inputs.json"  # the digest of each of the user's files that it read
