"""The entry script: the list of pages and what they all share."""

import streamlit as st

from dashboard.paths import ASSETS
from dashboard.snapshot import take_snapshot
from dashboard.widgets.following import follow_the_lake
from dashboard.widgets.messages import explaining_errors
from dashboard.widgets.studies import choose_study

PAGES = {
    "Overview": ("space_dashboard", "The lake's studies and how fresh they are."),
    "Bifurcation": (
        "fork_right",
        "Where is the system chaotic, and can the label be trusted?",
    ),
    "Explore": ("function", "Try a system or your own equations, then keep the sweep as a study file."),
    "Dataset": ("grid_view", "The samples that the models see."),
    "Models": ("leaderboard", "How well each network and head recognises the classes."),
    "Mistakes": ("troubleshoot", "Is the model wrong, or is the label doubtful?"),
    "Classify": ("vital_signs", "Is a recording chaotic, regular or noise?"),
    "SQL": ("database", "Read-only queries on the lake's tables."),
    "Pipeline": ("account_tree", "What ran, how long it took, and what failed."),
}
ABOUT_ONE_STUDY = ("Bifurcation", "Dataset", "Models", "Mistakes")

# Our own icon, since Streamlit would fetch a page's Material icon from another host.
st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide")
st.html(ASSETS / "page.css")
st.logo(str(ASSETS / "logo.svg"), size="large")
page = st.navigation(
    [
        st.Page(f"app_pages/{title.lower()}.py", title=title, icon=f":material/{icon}:")
        for title, (icon, _) in PAGES.items()
    ],
    position="top",
)
st.set_page_config(page_title=f"{page.title} · Lyapscope")

with explaining_errors():
    take_snapshot()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(page.title, anchor=False, width="content")
        st.caption(PAGES[page.title][1])
        if page.title in ABOUT_ONE_STUDY:
            choose_study()
    follow_the_lake()
    page.run()
