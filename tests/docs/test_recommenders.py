import json
import subprocess
import sys

from scripts.servers.process import HOST, free_port
from tests.docs.test_examples import ROOT, blocks, lines, output_topic  # noqa: F401


def test_the_walk_through_runs_and_does_what_it_says(running, run, capsys):
    printed = [run(*arguments).out for _, *arguments in lines("recommenders")]
    assert json.loads(printed[0])["version"] == 1
    assert "Carrier" not in printed[1] and "sauce" not in printed[2] and "Attach" in printed[3]
    assert "gouda" in printed[5] and "parmesan" not in printed[5]
    assert "gouda" in printed[6] and "367" in printed[7]
    assert not run("unavailable", "list", "--json").rows
    exec(blocks("recommenders", "python")[0], {})
    assert "1 parmesan" in (said := capsys.readouterr().out) and "1 basil" not in said


def test_the_example_answers_with_redis_and_without(output_topic, monkeypatch):  # noqa: F811
    def answer():
        command = [sys.executable, ROOT / "examples" / "recommender.py"]
        return json.loads(subprocess.check_output(command, input='["tea", "jam"]\n', text=True))

    with_redis = answer()
    assert (with_redis["add"][0], with_redis["version"]) == ("scones", 1)
    monkeypatch.setenv("LISM_REDIS__URL", f"redis://{HOST}:{free_port()}")
    assert answer() == {"add": ["scones"], "version": None}
