"""Everything that the app needs from Streamlit and that Streamlit does not promise. Browser tests cover each."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from streamlit import file_util, net_util, runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx


def session_id() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def is_connected(session: str) -> bool:
    return not runtime.exists() or bool(runtime.get_instance().is_active_session(session))


def _uploads() -> Any:
    return runtime.get_instance().uploaded_file_mgr


def uploaded_bytes() -> int:
    """The size of the files that Streamlit has received and no page has taken yet."""
    families = _uploads().get_stats() if runtime.exists() else {}
    return sum(stat.byte_length for stats in families.values() for stat in stats)


def release_uploads(files: Iterable[Any]) -> None:
    """Streamlit would keep its copy of each until the session ends."""
    if context := get_script_run_ctx():
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


def release_all_uploads(session: str) -> None:
    _uploads().remove_session_files(session)


def font() -> Path:
    """The page's typeface, for pictures made on the server. Pillow's own has no Greek, Cyrillic or superscripts."""
    return next(Path(file_util.get_static_dir()).rglob("SourceSansVF-Upright*"))


def stay_local() -> None:
    """Streamlit looks up this machine's addresses, one from an outside service, when Origin and Host differ."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
