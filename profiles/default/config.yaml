# Snakemake reads this on every run, beside any --profile.
# A stage's folder is named by its settings and version, so a new command line or image runs nothing again.
rerun-triggers: [mtime, params]
