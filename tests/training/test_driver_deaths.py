import signal
import sys

from tests import jobs
from tests.training import dying_driver


def test_a_run_that_is_killed_again_and_again_ends_as_an_undisturbed_one(
    pairs, reference, tmp_path
):
    """On one core, and by both exchanges, where the reference had two cores."""
    output = tmp_path / "model"
    settings = jobs.flags(input=pairs, output=output, checkpoint_every=8, **jobs.STANDARD)

    def attempt(moment, exchange, status):
        command = [sys.executable, dying_driver.__file__, moment, "generalize", *settings]
        options = jobs.flags(master="local[1]", exchange=exchange)
        printed = jobs.run(*command, *options, log=tmp_path / f"{moment}.log", status=status)
        assert not (output / "manifest.json").exists()
        return printed

    attempt("sweep", "rounds", -signal.SIGKILL)
    assert "checkpoint at sweep 8" in attempt("checkpoint", "resident", -signal.SIGKILL)
    printed = attempt("terminate", "rounds", 1)
    assert "Going on from the checkpoint at sweep 16" in printed
    assert "Run the same command again" in printed
    assert "Traceback" not in printed
    attempt("write", "resident", -signal.SIGKILL)

    jobs.generalize(pairs, output)
    assert jobs.model(output) == jobs.model(reference)
    assert [path.name for path in (output / "_spark_lda").iterdir()] == ["checkpoints"]
