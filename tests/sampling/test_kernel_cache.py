"""A cache only saves time. Whatever state it is in, kernels run and give the right answer."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numba
import numpy as np
import pytest

from spark_lda.sampling.primitives import draws, jit, variates


def double(value):
    return 2 * value


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LDA_CACHE", str(tmp_path / "cache"))
    jit.cache_folder.cache_clear()
    yield tmp_path / "cache"
    jit.cache_folder.cache_clear()


def files(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def is_loaded(value=21):
    """Call the kernel as a new process would. Returns whether it came from the cache."""
    kernel = jit.kernel(double)
    assert repr(kernel(value)) == repr(2 * value)
    return bool(kernel.stats.cache_hits)


def test_each_signature_is_compiled_once(cache):
    assert [is_loaded(value) for value in (21, 0.5, 21, 0.5)] == [False, False, True, True]
    assert files(cache)


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: bytes(len(data)),
    "a bit of machine code flipped": lambda data: data.replace(b"\x7fELF", b"\x7fELG"),
    "the last byte changed": lambda data: data[:-1] + b"?",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_rebuilt(cache, damage):
    is_loaded()
    for file in files(cache):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


def test_a_cache_whose_folder_is_in_the_way_stops_nothing(cache):
    jit.cache_folder().touch()
    assert [is_loaded(), is_loaded()] == [False, False]


@pytest.mark.parametrize("room", [0, 2000])
def test_a_full_disk_stops_nothing_and_leaves_nothing(cache, room):
    code = f"""if True:
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
        from {__name__} import is_loaded
        assert not is_loaded()
    """
    ended = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert not files(cache)


def test_with_no_usable_folder_kernels_still_run(cache, monkeypatch):
    def missing():
        raise FileNotFoundError("No usable temporary directory")

    cache.touch()
    monkeypatch.setattr(tempfile, "gettempdir", missing)
    assert not is_loaded()


def test_the_digest_takes_in_subfolders_and_zips(tmp_path):
    (source := tmp_path / "kernels/inner/step.py").parent.mkdir(parents=True)
    source.write_text("x = 1")
    before = jit.digest(tmp_path / "kernels")
    (tmp_path / "kernels/inner/step.pyc").write_text("no source")
    archive = shutil.make_archive(str(tmp_path / "code"), "zip", tmp_path, "kernels")
    assert jit.digest(zipfile.Path(archive, "kernels/")) == before
    source.write_text("x = 2")
    assert jit.digest(tmp_path / "kernels") != before


def test_the_users_own_caching_and_this_one_keep_apart(cache, tmp_path, monkeypatch):
    for name, value in ("DIR", tmp_path / "own"), ("LOCATOR_CLASSES", "UserProvidedCacheLocator"):
        monkeypatch.setattr(numba.config, f"CACHE_{name}", os.fspath(value))
    ours, theirs = jit.kernel(double), numba.njit(cache=True)(double)
    assert Path(ours.stats.cache_path).is_relative_to(cache)
    assert Path(theirs.stats.cache_path).is_relative_to(tmp_path / "own")


def use_kernels():
    """One that allocates nothing, one that raises, and one that allocates."""
    assert jit.kernel(double)(21) == 42
    with pytest.raises(FloatingPointError):
        jit.kernel(draw_from)(np.zeros(16, np.float32))
    assert len(variates.keyed_uniforms(np.arange(3, dtype=np.uint64), np.arange(3))) == 3


def draw_from(weights):
    return draws.draw(weights, 0, 16, np.uint64(0), weights)


def test_cached_kernels_load_without_the_compiler_and_the_users_own_still_compile(cache):
    code = f"""if True:
        import sys, numba, numpy as np
        from {__name__} import use_kernels
        use_kernels()
        print("numba.np.linalg" in sys.modules)
        assert numba.njit(lambda size: (np.ones(size) + 1).sum())(3) == 6
    """
    runs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert [run.strip() for run in runs] == ["True", "False"]
