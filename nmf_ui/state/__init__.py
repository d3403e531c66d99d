"""What each tab has asked for and what came of it. Nothing here imports Streamlit."""
