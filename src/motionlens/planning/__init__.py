"""From settings to stages. Planning loads no model, so a dry run plans every job."""
