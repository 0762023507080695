"""Which function makes each of Motion-o's targets."""

from motionlens.report.motion_o import curves, data, diagrams, qualitative, synthetic, tables

TABLES = {
    "motion_o_table1": tables.table1,
    "motion_o_table2": tables.table2,
    "motion_o_table3": tables.table3,
    "motion_o_tableS4": tables.table_s4,
    "motion_o_tableS5": tables.table_s5,
    "motion_o_tableS6": tables.table_s6,
    "motion_o_tokens": tables.tokens,
    "motion_o_data": data.reach,
    "motion_o_overlap": data.overlap,
    "motion_o_synthetic": synthetic.synthetic,
}
FIGURES = {
    "motion_o_figure1": diagrams.figure1,
    "motion_o_figure2": diagrams.figure2,
    "motion_o_figure3": diagrams.figure3,
    "motion_o_figureS5": data.figure_s5,
    "motion_o_rewards": curves.rewards,
    **dict.fromkeys(qualitative.RULES, qualitative.traces),
}
