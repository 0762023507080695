"""The studies. Each folder has its settings, plan, stages, tables and figures."""
