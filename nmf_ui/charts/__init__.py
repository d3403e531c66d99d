"""Pure functions from arrays to Plotly figures. Nothing here imports Streamlit."""
