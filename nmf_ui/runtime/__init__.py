"""Threads, the web server, and the only code that touches Streamlit's internals."""
