"""The hub's own client against a stand-in hub that fails in each way."""

import hashlib
import os
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spark_lda import RunError, UsageError
from spark_lda.pretrained import hub as model_hub

pytestmark = pytest.mark.context

COMMIT = "c" * 40
FILES = ("config.json", "tokenizer_config.json", "vocab.txt", "pytorch_model.bin")


class Hub(BaseHTTPRequestHandler):
    """It has one model. ``server.faults`` has a status, "silent" or "hang up" for some files."""

    def do_HEAD(self):
        file = self.path.rpartition("/")[2]
        status, code = 200, None
        if not self.path.startswith("/owls/model/"):
            status, code = 404, "RepoNotFound"
        elif file in self.server.faults:
            status = self.server.faults[file]
        elif file not in FILES:
            status, code = 404, "EntryNotFound"
        if status == "silent":
            self.server.closing.wait()
        if isinstance(status, str):
            return False
        self.send_response(status)
        etag = hashlib.sha1(file.encode()).hexdigest()
        headers = {"X-Repo-Commit": COMMIT, "ETag": etag, "Content-Length": "2"}
        for name, value in (headers | ({"X-Error-Code": code} if code else {})).items():
            self.send_header(name, value)
        self.end_headers()
        return True

    def do_GET(self):
        if self.do_HEAD():
            self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.faults, server.closing = {}, threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's own attempts
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def fetch(name="owls/model", revision=None):
    with model_hub.explaining(name, model_hub.Purpose("context_model", "masked language model")):
        return model_hub.fetch(name, revision, model_hub.cache_for(name, revision))


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("fault", [503, 500, 429, "hang up"])
def test_a_failure_that_may_pass_asks_for_another_run(hub, file, fault):
    hub.faults[file] = fault
    with pytest.raises(RunError, match="Run the same command again"):
        fetch()
    hub.faults.clear()
    assert fetch() == COMMIT


def test_so_does_a_hub_that_never_answers(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 0.1)
    monkeypatch.setattr("huggingface_hub.file_download._ETAG_RETRY_TIMEOUT", 0.1, raising=False)
    hub.faults["config.json"] = "silent"
    with pytest.raises(RunError, match="timed out"):
        fetch()


def test_with_no_connection_only_a_cached_model_loads(hub):
    assert fetch() == COMMIT
    hub.shutdown()
    hub.server_close()
    assert fetch() == fetch(revision=COMMIT) == COMMIT
    with pytest.raises(RunError, match="refused"):
        fetch("owls/other")


@pytest.mark.parametrize(
    ("name", "status"),
    [("owls/modle", 200), ("no/such/folder", 200), ("owls/model", 401), ("owls/model", 403)],
)
def test_a_wrong_or_forbidden_name_is_the_users_to_mend(hub, name, status):
    hub.faults["config.json"] = status
    with pytest.raises(UsageError, match="Name a masked language model"):
        fetch(name)


def test_so_is_a_model_that_is_not_cached_in_offline_mode(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UsageError):
        fetch()


def test_a_home_that_cannot_be_written_is_done_without(hub, tmp_path, monkeypatch):
    (home := tmp_path / "home").touch()  # No folder can be made under a file, even by root.
    for name in ("HF_HUB_CACHE", "HF_XET_CACHE"):
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", str(home / name))
    for name, value in {"HOME": home, "XDG_CACHE_HOME": "", "SPARK_LDA_CACHE": ""}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("HF_XET_CACHE", str(home / "HF_XET_CACHE"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert fetch() == COMMIT
    private = tmp_path / f"spark-lda-{os.getuid()}"
    assert {file.name for file in private.glob(f"hub/*/snapshots/{COMMIT}/*")} == set(FILES)
    assert os.environ["HF_XET_CACHE"] == str(private / "xet")


def test_a_read_only_cache_that_has_the_model_is_used(hub, tmp_path, monkeypatch):
    assert fetch() == COMMIT
    monkeypatch.setenv("SPARK_LDA_CACHE", str(tmp_path / "ours"))
    monkeypatch.setattr(model_hub, "is_writable", lambda folder: folder != tmp_path)
    assert model_hub.cache_for("owls/model", COMMIT) == tmp_path
    assert model_hub.cache_for("owls/other", None) == tmp_path / "ours/hub"
