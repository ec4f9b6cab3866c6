"""The pages, each with its icon and what it is for. A page's file and address are its title in lower case."""

PAGES = {
    "Overview": ("space_dashboard", "The lake's studies and how fresh they are."),
    "Bifurcation": ("fork_right", "Where is the system chaotic, and can the label be trusted?"),
    "Explore": ("function", "Try a system or your own equations, then keep the sweep as a study file."),
    "Dataset": ("grid_view", "The samples that the models see."),
    "Models": ("leaderboard", "How well each network and head recognises the classes."),
    "Mistakes": ("troubleshoot", "Is the model wrong, or is the label doubtful?"),
    "Classify": ("vital_signs", "Is a recording chaotic, regular or noise?"),
    "SQL": ("database", "Read-only queries on the lake's tables."),
    "Pipeline": ("account_tree", "What ran, how long it took, and what failed."),
}
ABOUT_ONE_STUDY = ("Bifurcation", "Dataset", "Models", "Mistakes")
