"""The methods. Each file here, or folder with a ``method.py``, that binds ``METHOD`` is one."""
